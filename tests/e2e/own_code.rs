//! The macros, templates and converters, in crates as users write them.

use crate::kettle::project;
use crate::support::Scratch;

#[test]
fn every_sort_of_rust_type_and_method_reaches_a_test() {
    let project = Scratch::copy_of("tests/vendor");
    project.add_crate("vendor").cargo("build").exits(0);
    let finished = project.cargo("run -q").exits(0);
    assert_eq!(finished.errors, "");
    project.write("emitted.proto", &finished.out);
    project.ite("run").exits(0).says("3 passed");

    // The emitted file is the same interface.
    let blocks = |file: &str| {
        project
            .ite(&format!("blocks {file}"))
            .exits(0)
            .out
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(blocks("src/main.rs"), blocks("emitted.proto"));
    project.write("wrong.ite", "test \"t\" { shop.get_mood() => { result: \"Glad\" } }");
    project.ite("check").exits(2).says("\"Glad\" is not a case");
    project.write("wrong.ite", "").replace("ite.toml", "src/main.rs", "emitted.proto");
    project.ite("run").exits(0).says("3 passed");
}

#[test]
fn own_blocks_and_converters_run_beside_a_tools_blocks() {
    let project = Scratch::new();
    project.write("a.proto", "syntax = 'proto3'; service S { rpc Echo(R) returns (P); }
        message P { int32 x = 1; // @ite range 0 9\n}\nmessage R { P p = 1; // @ite convert point\n}");
    project.write("mine.rs", "#[ite_macros::block] async fn r#match(text: &str, all: &[i32]) -> Result<i32, String> { Ok(text.parse::<i32>().map_err(|e| e.to_string())? + all[0]) }");
    project.write("ite.toml", "idl = ['a.proto', 'mine.rs']\n[tools.s]\nprotocols = ['S', 'mine']\ncommand = ['ite', 'mock', '--listen', '{port}']");
    let run = |steps: &str| {
        project
            .write("a.ite", format!("mock s {{ Echo() => request.p }}\ntest \"t\" {{\n{steps}\n}}"))
            .ite("run")
    };
    run("s.match(text: \"1\")").exits(2).says("needs an adapter");
    run("s.Echo(p: \"1\")").exits(2).says("a.ite:3:").says("has to come from an adapter");
    project.add_adapter("mine", "");
    project.write("mine/src/comparisons.rs", "struct C;
        impl crate::Converters for C { fn point(text: &str) -> Result<crate::P, String> { Ok(crate::P { x: text.parse().map_err(|_| \"no number\")? }) } }
        pub fn register(bindings: &mut ite_runtime::Bindings) { crate::convert_with::<C>(bindings) }");
    let steps = "let n = s.match(text: \"1\", all: [2]) => 3\ns.Echo(p: \"${n}\") => { x: 3 }\ns.Echo(p: { x: 4 }) => { x: 4 }\ns.match(text: \"x\") => error UNKNOWN ~ \"digit\"";
    assert!(!run(steps).exits(0).errors.contains("warning"));
    run("s.Echo(p: \"x\")").exits(2).says("a.ite:3:").says("no number");
    run("s.Echo(p: \"10\")").exits(2).says("outside the range");
    run("s.match(text: \"1\")").exits(3).says("panicked");
}

#[test]
fn a_crate_is_rebuilt_exactly_when_an_input_changes() {
    let variants = [
        ("by_macro", "ite_macros::include_protocol!(\"idl/a.idl\");", None),
        (
            "by_script",
            "ite_runtime::include_adapter!();",
            Some("fn main() { ite_codegen::Build::idl([\"idl/a.idl\"]).compile() }"),
        ),
    ];
    for (name, adapter, script) in variants {
        let scratch = Scratch::new();
        scratch.add_crate(name).write("idl/b.idl", "module m { struct S { long a; }; };");
        scratch.write("idl/a.idl", "#include \"b.idl\"\nmodule m { interface T { S get(); }; };");
        scratch.write("src/main.rs", format!("{adapter} fn main() {{ generated_bindings(); println!(\"{{:?}}\", m::S::default()) }}"));
        script.map(|script| scratch.write("build.rs", script));
        scratch.cargo("run").exits(0).says("S { a: 0 }");
        assert!(
            !scratch.write("idl/other.idl", "").cargo("run").exits(0).errors.contains("Compiling")
        );
        scratch.replace("idl/b.idl", "long a", "long b");
        scratch.cargo("run").exits(0).says("S { b: 0 }");
        scratch.replace("idl/b.idl", "long b;", "long b");
        scratch.cargo("run").exits(101).says("b.idl:1:");
    }
}

#[test]
fn a_build_script_replaces_a_section() {
    let (project, kettle) =
        project(r#"test "t" { kettle.Heat(label: "a", degrees: 50); kettle.IsHot() }"#);
    project.add_linked_suite("sections_in_script", ".");
    project.write("loud.in", "@PARAMETER\neprintln!(\"runs {}\", step.name());\n@EXEC\n@BRANCH");
    project.write("build.rs", r#"struct Twice;
        impl ite_codegen::Sections for Twice {
            fn exec(&self, block: &ite_codegen::BlockView, own: String) -> String { if block.name == "Heat" { format!("{own}\n{own}") } else { own } }
        }
        fn main() { ite_codegen::Build::project(".").template_for("cases.annotated.Kettle", "loud.in").sections(Twice).compile() }"#);
    project.cargo("test").exits(0).says("runs IsHot");
    assert_eq!(kettle.heated.lock().unwrap().len(), 2);
    project.ite("gen --out x --template Kettel=loud.in").exits(2).says("no protocol `Kettel`");
}
