//! A wrong handler signature gives a compile error that says what to change.

#[test]
fn the_compiler_says_what_to_change() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
