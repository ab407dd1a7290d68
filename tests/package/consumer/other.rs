//! Someone else's Rust code, with a standard library of its own.

#[unsafe(no_mangle)]
pub extern "C" fn other_catches_its_panic() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err()
}
