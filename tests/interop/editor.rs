//! The language server, driven by pytest-lsp.

use crate::support::{Scratch, finish, repository};

#[test]
fn a_real_client_is_served() {
    let mut pytest = Scratch::new().command(
        crate::provided("PYTHON").to_str().unwrap(),
        "-m pytest -q -p no:cacheprovider tests/interop/test_editor.py",
    );
    finish(pytest.current_dir(repository()).env("ITE", env!("CARGO_BIN_EXE_ite")))
        .exits(0)
        .says("1 passed");
}
