//! Keeps the text of each thread's latest failure.

use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};

use crate::error::{MESSAGE_CAPACITY, NO_MEMORY_MESSAGE};
use crate::thread_word::ThreadWord;

type Text = [u8; MESSAGE_CAPACITY + 1];

/// The word of a thread whose latest failure found no memory for a [`Text`]. No allocation has this address.
const LOST: usize = 1;

/// 0, [`LOST`], or the address of the thread's [`Text`], which stays the same until the thread ends. Should a later
/// destructor of the host program fail a call, it gets a new one, which is freed in the next round of destructors.
static TEXT: ThreadWord = ThreadWord::new(Some(free_text));

pub fn get() -> *const c_char {
    match TEXT.get() {
        LOST => NO_MEMORY_MESSAGE.as_ptr(),
        _ => text().map_or(c"".as_ptr(), |text| text.as_ptr().cast()),
    }
}

/// Keeps the first [`MESSAGE_CAPACITY`] bytes.
///
/// # Safety
/// The message can be read. It may be the present text, which is why it is not a reference.
pub unsafe fn set(message: *const [u8]) {
    let Some(text) = text() else {
        // SAFETY: `free_text` takes this word. Where even it cannot be kept, the call's status must suffice.
        let _ = unsafe { TEXT.set(if message.is_empty() { 0 } else { LOST }) };
        return;
    };
    let (text, len) = (text.cast::<u8>().as_ptr(), message.len().min(MESSAGE_CAPACITY));
    // SAFETY: the text is this thread's and has room for `len + 1` bytes, and `copy_to` allows an overlap.
    unsafe {
        message.cast::<u8>().copy_to(text, len);
        text.add(len).write(0);
    }
}

/// This thread's text, which is empty at first. `None` without memory for it.
fn text() -> Option<NonNull<Text>> {
    let word = TEXT.get();
    if word > LOST {
        return NonNull::new(ptr::with_exposed_provenance_mut(word));
    }
    // SAFETY: the block is from `malloc`, as `free_text` needs, and has at least one byte. It is freed here only if the
    // thread does not keep it.
    unsafe {
        let text = NonNull::new(libc::malloc(size_of::<Text>()))?;
        text.cast::<u8>().write(0);
        TEXT.set(text.as_ptr().expose_provenance()).inspect_err(|_| libc::free(text.as_ptr())).ok()?;
        Some(text.cast())
    }
}

/// # Safety
/// The word is [`LOST`], or a block from `malloc` that nothing uses afterwards.
unsafe extern "C" fn free_text(word: *mut c_void) {
    if word.addr() != LOST {
        // SAFETY: the caller promises that any other word is such a block.
        unsafe { libc::free(word) };
    }
}
