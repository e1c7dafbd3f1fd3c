//! Each error points at the user's own tokens.

#[test]
fn errors_are_on_the_users_tokens() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
