//! The library's own threads. They start on first need, sleep between jobs, and end when long idle.
//!
//! The calling thread always works too, and waits only for workers that have joined it. So a call still completes
//! where no thread can be started, and while the process exits.

use std::alloc::{Layout, alloc};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, ptr, thread};

use arrayvec::ArrayVec;

use crate::error::{Error, Result, error};

/// More threads than this add no bandwidth on any machine.
const MOST_WORKERS: usize = 255;
/// Further calls at the same time run without help.
const MOST_JOBS: usize = 64;
/// A process whose own threads have all ended lives on until the workers end.
const IDLE_LIFETIME: Duration = Duration::from_secs(1);

/// Hands out each number below a count once, to any thread.
pub struct Tasks {
    next: AtomicUsize,
    count: usize,
}

impl Iterator for &Tasks {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < self.count)
    }
}

/// Runs `task` for each number below `count`, on at most `threads` threads, and only on the caller's cores. Without
/// a limit, it keeps within a container's quota.
pub fn parallel_for(count: usize, threads: Option<NonZeroUsize>, task: &(dyn Fn(usize) + Sync)) -> Result<()> {
    share(count, threads, &|tasks| {
        tasks.for_each(task);
        Ok(())
    })
}

/// Like [`parallel_for`], but each thread runs `work` once, so that it can keep work space from task to task.
pub fn share(count: usize, threads: Option<NonZeroUsize>, work: &(dyn Fn(&Tasks) -> Result<()> + Sync)) -> Result<()> {
    let tasks = Tasks { next: AtomicUsize::new(0), count };
    let most = count.min(threads.map_or_else(|| QUOTA.load(Ordering::Relaxed), NonZeroUsize::get));
    if most > 1
        && let Some(cores) = Cores::of_this_thread()
        && let helpers @ 1.. = most.min(cores.count()) - 1
        && let Some(pool) = Pool::of_this_process()
    {
        return pool.run(&Job { work, tasks, cores, failure: Mutex::new(None) }, helpers);
    }
    work(&tasks)
}

/// The cores that the process's control group pays for, where those are fewer than it may run on.
static QUOTA: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Runs as the library is loaded. The standard library reads files for this, and aborts if it finds no memory, which no
/// call may do.
#[used]
#[unsafe(link_section = ".init_array")]
static READ_QUOTA: extern "C" fn() = {
    extern "C" fn read_quota() {
        // The answer is also bound by this thread's cores, which says nothing of another's.
        if let (Ok(usable), Some(cores)) = (thread::available_parallelism(), Cores::of_this_thread())
            && usable.get() < cores.count()
        {
            QUOTA.store(usable.get(), Ordering::Relaxed);
        }
    }
    read_quota
};

/// An affinity mask, for as many cores as Linux supports.
#[derive(PartialEq)]
struct Cores([u64; 128]);

impl Cores {
    fn of_this_thread() -> Option<Self> {
        let mut cores = Self([0; 128]);
        // SAFETY: the size is the buffer's.
        (unsafe { libc::sched_getaffinity(0, size_of::<Self>(), cores.0.as_mut_ptr().cast()) } == 0).then_some(cores)
    }

    fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether this thread now runs on just these cores.
    fn adopt(&self) -> bool {
        Self::of_this_thread().as_ref() == Some(self)
            // SAFETY: the size is the buffer's.
            || unsafe { libc::sched_setaffinity(0, size_of::<Self>(), self.0.as_ptr().cast()) } == 0
    }
}

struct Job<'a> {
    work: &'a (dyn Fn(&Tasks) -> Result<()> + Sync),
    tasks: Tasks,
    cores: Cores,
    failure: Mutex<Option<Error>>,
}

impl Job<'_> {
    /// Never unwinds: the job lives on the caller's stack, which must outlast every worker's use of it.
    fn take_part(&self) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.work)(&self.tasks)))
            .unwrap_or_else(|_| Err(error!(Internal, "a fault in one of libmatreduce's threads, please report it")));
        if let Err(error) = outcome {
            *lock(&self.failure) = Some(error);
        }
    }
}

/// A job in progress.
struct Posting {
    /// The address of the [`Job`], which lives until the posting is removed.
    job: usize,
    vacancies: usize,
    working: usize,
}

#[derive(Default)]
struct State {
    postings: ArrayVec<Posting, MOST_JOBS>,
    workers: ArrayVec<libc::pthread_t, MOST_WORKERS>,
    closed: bool,
}

impl State {
    fn posting(&mut self, job: usize) -> &mut Posting {
        self.postings.iter_mut().find(|posting| posting.job == job).expect("a job stays posted while it has workers")
    }
}

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    posted: Condvar,
    worker_left: Condvar,
}

/// Pools are never freed. A forked child abandons its parent's, whose threads it lacks and whose lock may be held.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

impl Pool {
    fn existing() -> Result<&'static Self, *mut Self> {
        let current = POOL.load(Ordering::Acquire);
        // SAFETY: a published pool is initialised and never freed.
        unsafe { current.as_ref() }.filter(|pool| pool.process == process::id()).ok_or(current)
    }

    fn of_this_process() -> Option<&'static Self> {
        if let Err(stale) = Self::existing() {
            // SAFETY: the block has a pool's layout, as a `Box` needs, and is initialised before it is shared.
            unsafe {
                let fresh = ptr::NonNull::new(alloc(Layout::new::<Self>()))?.cast::<Self>().as_ptr();
                fresh.write(Self { process: process::id(), ..Self::default() });
                if POOL.compare_exchange(stale, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                    drop(Box::from_raw(fresh));
                }
            }
        }
        Self::existing().ok()
    }

    fn run(&'static self, job: &Job, helpers: usize) -> Result<()> {
        let address = ptr::from_ref(job) as usize;
        let mut state = lock(&self.state);
        if state.closed || state.postings.try_push(Posting { job: address, vacancies: helpers, working: 0 }).is_err() {
            drop(state);
            return (job.work)(&job.tasks);
        }
        while state.workers.len() < helpers.min(MOST_WORKERS)
            && let Some(worker) = self.start_worker()
        {
            state.workers.push(worker);
        }
        let wants_all = helpers >= state.workers.len();
        drop(state);
        if wants_all {
            self.posted.notify_all();
        } else {
            (0..helpers).for_each(|_| self.posted.notify_one());
        }
        job.take_part();

        let mut state = lock(&self.state);
        state.posting(address).vacancies = 0;
        let busy = |state: &mut State| state.posting(address).working > 0;
        let mut state = self.worker_left.wait_while(state, busy).unwrap_or_else(PoisonError::into_inner);
        state.postings.retain(|posting| posting.job != address);
        lock(&job.failure).take().map_or(Ok(()), Err)
    }

    /// Not through `std::thread`, which aborts without memory and takes locks that a `fork` may have left held.
    fn start_worker(&'static self) -> Option<libc::pthread_t> {
        extern "C" fn main(pool: *mut c_void) -> *mut c_void {
            // SAFETY: the argument is a pool that is never freed, and the name is short enough.
            unsafe {
                libc::pthread_setname_np(libc::pthread_self(), c"matreduce".as_ptr());
                (*pool.cast::<Pool>()).serve();
            }
            ptr::null_mut()
        }
        let (mut blocked, mut previous, mut worker) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
        // SAFETY: each signal set is filled before it is read.
        unsafe {
            // The worker inherits this mask, so the host program's signals go to its own threads. Faults cannot.
            libc::sigfillset(blocked.as_mut_ptr());
            for fault in [libc::SIGSEGV, libc::SIGBUS] {
                libc::sigdelset(blocked.as_mut_ptr(), fault);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), previous.as_mut_ptr());
            let status = libc::pthread_create(&mut worker, ptr::null(), main, ptr::from_ref(self).cast_mut().cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut());
            (status == 0).then_some(worker)
        }
    }

    fn serve(&self) {
        let idle = |state: &mut State| !state.closed && state.postings.iter().all(|posting| posting.vacancies == 0);
        let mut state = lock(&self.state);
        loop {
            state =
                self.posted.wait_timeout_while(state, IDLE_LIFETIME, idle).unwrap_or_else(PoisonError::into_inner).0;
            let Some(posting) = state.postings.iter_mut().find(|posting| posting.vacancies > 0) else { break };
            posting.vacancies -= 1;
            posting.working += 1;
            let address = posting.job;
            drop(state);
            // SAFETY: the job's caller waits until `working` is back to zero.
            let job = unsafe { &*(address as *const Job) };
            if job.cores.adopt() {
                job.take_part();
            }
            state = lock(&self.state);
            state.posting(address).working -= 1;
            if state.posting(address).working == 0 {
                self.worker_left.notify_all();
            }
        }
        if !state.closed {
            // SAFETY: this thread is joinable, and once it is off the list nothing joins it.
            unsafe {
                state.workers.retain(|worker| *worker != libc::pthread_self());
                libc::pthread_detach(libc::pthread_self());
            }
        }
    }
}

/// Ends idle workers at exit, since leak checkers report a live thread's storage. It frees nothing that a call needs.
#[used]
#[unsafe(link_section = ".fini_array")]
static END_IDLE_WORKERS: extern "C" fn() = {
    extern "C" fn end_idle_workers() {
        let Ok(pool) = Pool::existing() else { return };
        // A signal handler may call `exit` while its own thread holds the lock.
        let mut attempts = (0..100).map(|_| pool.state.try_lock().inspect_err(|_| thread::yield_now()));
        let Some(mut state) = attempts.find_map(Result::ok).filter(|state| state.postings.is_empty()) else { return };
        state.closed = true;
        let workers = state.workers.take();
        drop(state);
        pool.posted.notify_all();
        for worker in workers {
            // SAFETY: a listed worker is joinable, and does not detach itself from a closed pool.
            unsafe { libc::pthread_join(worker, ptr::null_mut()) };
        }
    }
    end_idle_workers
};

/// No update under these locks can be left half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn each_task_runs_once_while_many_threads_call() {
        let call = || {
            let runs = [(); 50].map(|()| AtomicUsize::new(0));
            parallel_for(runs.len(), None, &|task| _ = runs[task].fetch_add(1, Ordering::Relaxed)).unwrap();
            assert_eq!(runs.map(AtomicUsize::into_inner), [1; 50]);
        };
        thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| (0..100).for_each(|_| call()))));
    }

    #[test]
    fn a_limit_of_one_thread_keeps_the_work_on_the_caller() {
        let caller = thread::current().id();
        parallel_for(1000, NonZeroUsize::new(1), &|_| assert_eq!(thread::current().id(), caller)).unwrap();
    }

    #[test]
    fn a_failure_on_any_thread_fails_the_call() {
        let work =
            |mut tasks: &Tasks| if tasks.any(|task| task == 70) { Err(error!(OutOfMemory, "full")) } else { Ok(()) };
        assert_eq!(share(100, None, &work).unwrap_err().kind, ErrorKind::OutOfMemory);
    }
}
