//! A wrong handler signature gives a compile error that says what to change.

#[rustversion::attr(not(stable(1.95)), ignore = "the expected text is that of Rust 1.95")]
#[test]
fn the_compiler_says_what_to_change() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
