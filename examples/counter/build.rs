fn main() {
    ite_codegen::Build::project("suite").server().compile();
}
