//! Why a call failed: a kind, which becomes the status, and a message for a person.

use std::ffi::CStr;
use std::fmt::{self, Write};

/// The longest message, in bytes. Longer ones are cut.
pub const MESSAGE_CAPACITY: usize = 511;
/// Stands in for a message that there was no memory for.
pub const NO_MEMORY_MESSAGE: &CStr = c"the host is out of memory";

/// One for each `MATREDUCE_ERROR_*` status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Argument,
    OutputTooSmall,
    Empty,
    NoGpu,
    OutOfMemory,
    Cuda,
    Internal,
    Unsupported,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Never aborts: without memory for the message, the error does without one.
    #[cold]
    pub fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        let mut text = Truncating(String::new());
        if text.0.try_reserve_exact(MESSAGE_CAPACITY).is_ok() {
            // An error here only says that the message was cut.
            let _ = text.write_fmt(message);
        }
        Self { kind, message: text.0 }
    }

    /// The same error, where the fields of the argument `name` are those of `owner`. A message that names none of them
    /// begins with the owner instead.
    #[cold]
    pub fn renamed(self, name: &str, owner: fmt::Arguments) -> Self {
        let field_in = |word| str::strip_prefix(word, name).filter(|field| field.starts_with('.'));
        let words = || self.message.split_inclusive(' ');
        if !words().any(|word| field_in(word).is_some()) {
            return Self::new(self.kind, format_args!("{owner}: {self}"));
        }
        let mut renamed = Truncating(Self::new(self.kind, format_args!("")).message);
        // An error here only says that the message was cut.
        let _ = words().try_for_each(|word| match field_in(word) {
            Some(field) => write!(renamed, "{owner}{field}"),
            None => renamed.write_str(word),
        });
        Self { message: renamed.0, ..self }
    }

    pub fn message(&self) -> &str {
        if self.message.is_empty() { NO_MEMORY_MESSAGE.to_str().unwrap_or_default() } else { &self.message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(cause: std::collections::TryReserveError) -> Self {
        error!(OutOfMemory, "the host has no memory left for the library's work space: {cause}")
    }
}

/// Writes within the capacity that is already reserved.
struct Truncating(String);

impl Write for Truncating {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            if self.0.len() + character.len_utf8() > MESSAGE_CAPACITY.min(self.0.capacity()) {
                return Err(fmt::Error);
            }
            self.0.push(character);
        }
        Ok(())
    }
}

/// Makes an [`Error`] from the name of its kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::out_of_line(move || $crate::error::error!($kind, $($message)+)));
        }
    };
}

/// A message takes the addresses of what it names. Made from copies here, it lets a check that passes use registers.
#[cold]
#[inline(never)]
pub fn out_of_line(make: impl FnOnce() -> Error) -> Error {
    make()
}

pub(crate) use {ensure, error};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_error_always_names_its_element() {
        let renamed = |message| error!(Argument, "{message}").renamed("output", format_args!("outputs[2]")).to_string();
        assert_eq!(
            renamed("output.len is 1, but output.values needs 2"),
            "outputs[2].len is 1, but outputs[2].values needs 2"
        );
        assert_eq!(renamed("no output type is empty"), "outputs[2]: no output type is empty");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let error = error!(Argument, "{}", "é".repeat(1000));
        assert_eq!(error.message(), "é".repeat(MESSAGE_CAPACITY / 2));
    }
}
