//! Hostile names, in every position of both IDLs, give an adapter that compiles.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Scratch, assert_builds_cleanly};

const NAMES: &str = "type gen async self Self SELF super crate match fn mod use dyn _ __ _1 a1 A1 a_1 A_1 a__b aB a_b AB Ab \
    Option Some None Result Ok Err Box Vec String Default Clone Debug Send Sync Sized From Into Iterator Copy Error \
    bool i32 u8 u32 str usize f64 core std alloc prost ite_runtime rt tonic Bool I32 U8 Str Core Std Rt Usize \
    Adapter Blocks Comparisons Equality Tool T C Inner ScalarWrapper MapWrapper KeyWrapper bind service comparisons \
    generated_bindings bindings compare_with new into try_into clone default clear encode fmt eq drop from value buf tag ctx \
    step request reply reference tool x set_x get_x push_x insert_x X set_set_x is_valid try_from STRUCT_NAME package";

struct Picker(Rng);

impl Picker {
    /// A name that is not in `scope` yet.
    fn fresh(&mut self, scope: &mut BTreeSet<String>) -> String {
        let all: Vec<&str> = NAMES.split_whitespace().collect();
        std::iter::repeat_with(|| all[self.0.usize(..all.len())].to_owned())
            .find(|name| scope.insert(name.clone()))
            .unwrap()
    }

    fn enumeration(
        &mut self,
        prefix: &str,
        scope: &mut BTreeSet<String>,
        types: &mut Vec<String>,
    ) -> String {
        let name = self.fresh(scope);
        types.push(format!("{prefix}.{name}"));
        format!(
            "enum {name} {{ {} }}\n",
            (0..3).map(|n| format!("{} = {n}; ", self.fresh(scope))).collect::<String>()
        )
    }

    fn message(
        &mut self,
        prefix: &str,
        scope: &mut BTreeSet<String>,
        types: &mut Vec<String>,
        depth: u32,
    ) -> (String, String) {
        let (name, inner) = (self.fresh(scope), &mut BTreeSet::new());
        let full = format!("{prefix}.{name}");
        types.push(full.clone());
        let mut text = format!("message {name} {{\n{}", self.enumeration(&full, inner, types));
        text.extend((depth == 0).then(|| self.message(&full, inner, types, 1).1));
        for number in 1..9 {
            let scalars = ["string", "bytes", "bool", "int32", "double"];
            let ty = if self.0.u32(..3) == 0 {
                scalars[self.0.usize(..5)]
            } else {
                &types[types.len() - 1 - self.0.usize(..types.len().min(4))]
            };
            let field = format!("{} = {number};", self.fresh(inner));
            let _ = match self.0.u32(..6) {
                0 => writeln!(text, "map<string, {ty}> {field}"),
                1 => writeln!(
                    text,
                    "oneof {} {{ {ty} {field} {ty} {} = {}; }}",
                    self.fresh(inner),
                    self.fresh(inner),
                    number + 10
                ),
                label => writeln!(
                    text,
                    "{} {ty} {field}",
                    ["optional", "required", "repeated", "optional"][label as usize - 2]
                ),
            };
        }
        (full, text + "}\n")
    }

    fn proto(&mut self, package: &str, scope: &mut BTreeSet<String>) -> String {
        let (prefix, types) = (
            if package.is_empty() { String::new() } else { format!(".{package}") },
            &mut Vec::new(),
        );
        let mut text =
            if package.is_empty() { String::new() } else { format!("package {package};\n") };
        text += &self.enumeration(&prefix, scope, types);
        let (messages, texts): (Vec<_>, String) =
            (0..4).map(|_| self.message(&prefix, scope, types, 0)).unzip();
        let _ = writeln!(text, "{texts}service {} {{", self.fresh(scope));
        let methods = &mut BTreeSet::new();
        for sort in 0..8 {
            let [request, reply] = [1, 2].map(|bit| {
                format!(
                    "{} {}",
                    if sort & bit > 0 { "stream" } else { "" },
                    messages[self.0.usize(..4)]
                )
            });
            let _ = writeln!(text, "rpc {}({request}) returns ({reply});", self.fresh(methods));
            if sort == 4 {
                let _ = writeln!(
                    text,
                    "/** boolean {} (in string wanted, in sequence<long> all); */",
                    self.fresh(methods)
                );
            }
        }
        text + "}\n"
    }

    fn omg(&mut self, module: usize) -> String {
        // Every name is escaped, and none differs from another only in letter case.
        let mut seen = BTreeSet::new();
        let names = std::iter::repeat_with(|| self.fresh(&mut BTreeSet::new()));
        let names = names
            .filter(|name| {
                name.starts_with(char::is_alphabetic) && seen.insert(name.to_lowercase())
            })
            .take(14);
        let template = "module omgN { module _A {\n enum _B { _C, _D }; struct _E { _B _F; sequence<sequence<_E>> _G; };\n\
            union _H switch (_B) { case _C: sequence<long> _F; default: _E _G; };\n\
            interface _I { exception _J { _H _F; }; attribute _B _K; _H _L(inout _E _M, out any _N) raises (_J); }; }; };\n";
        let names: Vec<String> = names.collect();
        let mut parts = template
            .replace("omgN", &format!("omg{module}"))
            .split('_')
            .map(str::to_owned)
            .collect::<Vec<_>>();
        parts[1..].iter_mut().for_each(|part| {
            part.replace_range(..1, &names[usize::from(part.as_bytes()[0] - b'A')])
        });
        parts.join("_")
    }
}

#[test]
fn hostile_names_compile() {
    let (scratch, mut picker) = (
        Scratch::new(),
        Picker(Rng::with_seed(std::env::var("SEED").map_or(4, |seed| seed.parse().unwrap()))),
    );
    let (mut root, mut files) = (BTreeSet::new(), Vec::new());
    for index in 0..12 {
        let text = match index {
            0 => picker.proto("", &mut root),
            _ => {
                let package =
                    format!("{}.{}", picker.fresh(&mut root), picker.fresh(&mut BTreeSet::new()));
                picker.proto(&package, &mut BTreeSet::new())
            }
        };
        scratch
            .write(format!("{index}.proto"), text)
            .write(format!("{index}.idl"), picker.omg(index));
        files.push(format!("{index}.proto {index}.idl"));
    }
    scratch.ite(&format!("gen {} --server --out hostile", files.join(" "))).exits(0);
    assert_builds_cleanly(&scratch, "hostile", "check");
    let emitted = std::fs::read_dir(scratch.path("hostile/proto"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    protox::compile(
        emitted.filter(|name| name.starts_with("omg")),
        [scratch.path("hostile/proto")],
    )
    .unwrap();
}
