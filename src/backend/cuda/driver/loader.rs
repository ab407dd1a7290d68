//! Finds the driver: passively, where the host program has loaded it, or by loading and initialising it.

use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::api::{self, written};
use super::failure::{FORKED_ADVICE, UPDATE_ADVICE, without_gpu};
use crate::error::{Result, ensure};

/// Not `libcuda.so`, which may be a toolkit's stub.
const SONAME: &CStr = c"libcuda.so.1";
/// CUDA 12.0, as `cuDriverGetVersion` counts.
const OLDEST_VERSION: c_int = 12000;
const OUT_OF_MEMORY: &str = "the host has no memory left to open the NVIDIA driver";

/// The driver's table is filled.
static RESOLVED: AtomicBool = AtomicBool::new(false);
/// The driver passed its checks and `cuInit`.
static READY: AtomicBool = AtomicBool::new(false);
/// This process has initialised CUDA, or is doing so.
static IN_USE: AtomicBool = AtomicBool::new(false);
/// A parent process had, so the driver must not be called.
static FORKED: AtomicBool = AtomicBool::new(false);
/// How many libraries the process had ever loaded when the driver was last seen to be absent.
static ABSENT_AT: AtomicU64 = AtomicU64::new(0);

/// What a search for the driver finds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    Absent,
    /// The table of its functions is filled.
    Opened,
    /// The dynamic loader had no memory. The driver may be there, so no pointer can be taken for the host's.
    OutOfMemory,
}

/// Whether something in this process has loaded a driver that can be asked about pointers. Never loads one.
#[inline]
pub fn is_loaded() -> Result<bool> {
    let search = find_loaded();
    ensure!(search != Search::OutOfMemory, OutOfMemory, "{OUT_OF_MEMORY}");
    Ok(search == Search::Opened)
}

#[inline]
fn find_loaded() -> Search {
    if FORKED.load(Relaxed) {
        Search::Absent
    } else if RESOLVED.load(Acquire) {
        Search::Opened
    } else {
        search_libraries()
    }
}

/// Records that the driver answered, so the host program has initialised it.
#[inline]
pub fn note_in_use() {
    if !IN_USE.load(Relaxed) {
        IN_USE.store(true, Relaxed);
    }
}

/// Loads and initialises the driver, or says why there is no GPU.
#[inline]
pub fn initialise() -> Result<()> {
    ensure!(!FORKED.load(Relaxed), NoGpu, "{FORKED_ADVICE}");
    if READY.load(Acquire) { Ok(()) } else { start() }
}

#[cold]
fn start() -> Result<()> {
    let search = if RESOLVED.load(Acquire) { Search::Opened } else { open(0) };
    ensure!(search != Search::OutOfMemory, OutOfMemory, "{OUT_OF_MEMORY}");
    ensure!(
        search == Search::Opened,
        NoGpu,
        "no NVIDIA driver could be loaded ({}); install driver 525 or later, or in a container pass the GPU through",
        loader_error()
    );
    // SAFETY: the driver writes one integer.
    let version = written(|version| unsafe { api::cuDriverGetVersion(version) }).map_err(without_gpu)?;
    let (major, minor) = (version / 1000, version % 1000 / 10);
    ensure!(version >= OLDEST_VERSION, NoGpu, "the NVIDIA driver supports only CUDA {major}.{minor}; {UPDATE_ADVICE}");
    let missing = api::first_missing();
    ensure!(missing.is_none(), NoGpu, "the NVIDIA driver lacks {:?}; {UPDATE_ADVICE}", missing.unwrap_or_default());

    let was_in_use = IN_USE.swap(true, Relaxed);
    // SAFETY: no flags are defined, and any number of threads may call it.
    if let Err(failure) = unsafe { api::cuInit(0) } {
        IN_USE.store(was_in_use, Relaxed);
        return Err(without_gpu(failure));
    }
    note_in_use();
    READY.store(true, Release);
    Ok(())
}

/// Fills the table. The handle is never closed, so the driver stays even if the host program closes its own.
fn open(flags: c_int) -> Search {
    // `dlopen` has no error codes, but a `malloc` that fails inside it leaves ENOMEM behind.
    // SAFETY: the address is that of this thread's `errno`.
    unsafe { libc::__errno_location().write(0) };
    // SAFETY: the name is a C string, and the driver's constructors are safe to run at any time.
    let library = unsafe { libc::dlopen(SONAME.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL | flags) };
    if library.is_null() {
        let lacks_memory = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
        return if lacks_memory { Search::OutOfMemory } else { Search::Absent };
    }
    // SAFETY: this is the driver's handle, and nothing closes it.
    unsafe { api::resolve(library) };
    RESOLVED.store(true, Release);
    Search::Opened
}

/// Valid until this thread's next call to the dynamic loader.
fn loader_error() -> &'static str {
    // SAFETY: `dlerror` gives NULL or a C string.
    let text = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    text.and_then(|text| text.to_str().ok()).unwrap_or("libcuda.so.1")
}

/// Looks through the loaded libraries, but stops at the first unless some were added since the last look.
fn search_libraries() -> Search {
    const UNCHANGED: c_int = 1;
    const FOUND: c_int = 2;

    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, loads: *mut c_void) -> c_int {
        // SAFETY: the loader passes a library's description, and the pointer from below.
        let (library, loads) = unsafe { (&*library, &mut *loads.cast::<u64>()) };
        *loads = library.dlpi_adds;
        if *loads == ABSENT_AT.load(Relaxed) {
            return UNCHANGED;
        }
        // SAFETY: a library's name is NULL or a C string.
        let path = unsafe { library.dlpi_name.as_ref().map(|path| CStr::from_ptr(path)) }.unwrap_or_default();
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if name.starts_with(b"libcuda.so") { FOUND } else { 0 }
    }

    let mut loads = 0_u64;
    close_gate();
    // SAFETY: `visit` takes its last argument for the `u64` that it is.
    let outcome = unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut loads).cast()) };
    open_gate();
    let search = if outcome == FOUND { open(libc::RTLD_NOLOAD) } else { Search::Absent };
    if search == Search::Absent && outcome != UNCHANGED {
        ABSENT_AT.store(loads, Relaxed);
    }
    search
}

/// Keeps `fork` out while a thread is in `dl_iterate_phdr`, whose lock glibc would leave held in the child.
static mut GATE: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;

extern "C" fn close_gate() {
    // SAFETY: the mutex is initialised, and only ever used through these two functions.
    unsafe { libc::pthread_mutex_lock(&raw mut GATE) };
}

extern "C" fn open_gate() {
    // SAFETY: this thread closed the gate.
    unsafe { libc::pthread_mutex_unlock(&raw mut GATE) };
}

extern "C" fn enter_child() {
    FORKED.fetch_or(IN_USE.load(Relaxed), Relaxed);
    open_gate();
}

extern "C" fn watch_for_forks() {
    // SAFETY: the handlers are async-signal-safe in the child, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(close_gate), Some(open_gate), Some(enter_child)) };
}

/// Runs when the library is loaded, so that no call can race with it.
#[used]
// SAFETY: the section holds pointers to functions like this one.
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = watch_for_forks;
