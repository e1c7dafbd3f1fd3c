fn main() -> std::process::ExitCode {
    ite_runtime::harness::main(ite_runtime::include_suite!(), counter::bindings())
}
