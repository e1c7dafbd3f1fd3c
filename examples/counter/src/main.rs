//! Lets `ite run` use this crate as the project's adapter.

fn main() -> std::process::ExitCode {
    ite_runtime::adapter_main(counter::bindings())
}
