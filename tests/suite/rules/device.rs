//! The calls that manage the GPU, and work that crosses between the host and the GPU.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_NO_GPU, ERROR_OUT_OF_MEMORY};
use crate::buffer::{Buffer, Side};
use crate::call::Staged;
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype;
use crate::library::{LIBRARY, assert_failed, assert_ok, device_count, last_error};
use crate::random::data::Data;
use crate::settings::{Target, by_size};
use crate::trial::{Needs, test};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::ptr::{null, null_mut};

pub fn trials() -> Vec<Trial> {
    vec![
        Needs::GpuTarget.test(warm_up_succeeds_twice),
        Needs::GpuTarget.test(copy_works_in_every_direction),
        Needs::GpuTarget.test(bad_allocations_are_refused),
        Needs::GpuTarget.test(each_output_may_be_on_either_side),
        Needs::Target(Target::Upload).test(the_cpu_writes_to_either_side),
        Needs::Target(Target::Device).test(async_work_is_done_in_stream_order),
        Needs::Target(Target::Cpu).test(a_cpu_call_is_complete_on_return_even_if_async),
        Needs::NoGpu.test(without_a_gpu_each_call_says_why),
        test(the_host_is_copied_with_or_without_a_gpu),
        test(freeing_null_succeeds),
    ]
}

fn warm_up_succeeds_twice() {
    let count = device_count();
    assert!(count > 0, "{}", last_error());
    // SAFETY: the function takes a number.
    unsafe {
        assert_ok((LIBRARY.warm_up)(0));
        assert_ok((LIBRARY.warm_up)(0));
        assert_failed((LIBRARY.warm_up)(count), ERROR_ARGUMENT, &[&format!("device is {count}")]);
    }
}

fn copy_works_in_every_direction() {
    let bytes: Vec<u8> = (0..by_size(1001, 5_000_001)).map(|i| (i % 251) as u8).collect();
    let path = [Side::Host, Side::Device, Side::Device, Side::Host].map(|side| Buffer::new(side, bytes.len(), true));
    path[0].write(0, &bytes);
    for pair in path.windows(2) {
        // SAFETY: the range lies in both buffers.
        assert_ok(unsafe { (LIBRARY.copy)(pair[1].at(1), pair[0].at(1), bytes.len() - 1) });
    }
    assert!(path[3].read() == bytes);
}

fn bad_allocations_are_refused() {
    let mut pointer = null_mut();
    // SAFETY: the pointer's place is valid or NULL.
    unsafe {
        for device in [-1, device_count()] {
            let status = (LIBRARY.device_alloc)(device, 16, &mut pointer);
            assert_failed(status, ERROR_ARGUMENT, &[&format!("device is {device}")]);
        }
        assert_failed((LIBRARY.device_alloc)(0, 16, null_mut()), ERROR_ARGUMENT, &["pointer", "NULL"]);
        assert_failed((LIBRARY.device_alloc)(0, 1 << 50, &mut pointer), ERROR_OUT_OF_MEMORY, &[]);
    }
    assert!(pointer.is_null());
}

fn for_each_pair_of_sides(adjust: impl Fn(&mut Staged)) {
    use Side::{Device, Host};
    for output_sides in [[Host, Host], [Host, Device], [Device, Host], [Device, Device]] {
        for (scope, (output_gap, output_flipped)) in
            Scope::EACH.into_iter().flat_map(|scope| [(0, false), (3, true)].map(|pitch| (scope, pitch)))
        {
            let case = Case::batched(Op::Max, scope, Dtype::F32, [2, by_size(10, 300), 50, 3]);
            let case = Case { output_sides, output_gap, output_flipped, ..case };
            let mut staged = Staged::new(&case, &Data::Ordinary.generate(&mut Rng::with_seed(1), &case));
            adjust(&mut staged);
            staged.run();
        }
    }
}

fn each_output_may_be_on_either_side() {
    for_each_pair_of_sides(|_| ());
}

fn the_cpu_writes_to_either_side() {
    for_each_pair_of_sides(|staged| staged.call.options.backend = abi::BACKEND_CPU);
}

/// Means that need the exact path, asked for with `ASYNC`.
fn async_means() -> Vec<Staged> {
    let stage = |scope| {
        let case = Case::new(Op::Mean, scope, Dtype::F32, 200, 400);
        let mut staged = Staged::new(&case, &Data::Cancelling.generate(&mut Rng::with_seed(1), &case));
        staged.call.options.flags = abi::ASYNC;
        staged
    };
    Scope::EACH.into_iter().chain([Scope::centred(5, 9)]).map(stage).collect()
}

fn async_work_is_done_in_stream_order() {
    let queued = async_means();
    // SAFETY: the buffers outlive the work.
    let statuses: Vec<_> = queued.iter().map(|staged| unsafe { staged.call.invoke() }).collect();
    // A plain call on the same stream returns only after all that was queued before it.
    Case::new(Op::Max, Scope::Global, Dtype::F32, 1, 1).check(&[0]);
    for (staged, status) in queued.iter().zip(statuses) {
        staged.verify(status);
    }
}

fn a_cpu_call_is_complete_on_return_even_if_async() {
    for staged in async_means() {
        staged.run();
    }
}

fn without_a_gpu_each_call_says_why() {
    let reason = std::thread::spawn(|| (device_count(), last_error())).join().unwrap();
    assert!(reason.0 == 0 && !reason.1.is_empty(), "{reason:?}");
    let mut pointer = null_mut();
    // SAFETY: the pointer's place is valid.
    unsafe {
        assert_failed((LIBRARY.device_alloc)(0, 16, &mut pointer), ERROR_NO_GPU, &[]);
        assert_failed((LIBRARY.warm_up)(0), ERROR_NO_GPU, &[]);
    }
}

fn the_host_is_copied_with_or_without_a_gpu() {
    let (from, mut to) = ([1u8, 2, 3], [9u8; 4]);
    // SAFETY: each pointer is NULL or has three bytes.
    unsafe {
        assert_failed((LIBRARY.copy)(null_mut(), from.as_ptr().cast(), 3), ERROR_ARGUMENT, &["to", "NULL"]);
        assert_failed((LIBRARY.copy)(to.as_mut_ptr().cast(), null(), 3), ERROR_ARGUMENT, &["from", "NULL"]);
        assert_ok((LIBRARY.copy)(null_mut(), null(), 0));
        assert_ok((LIBRARY.copy)(to.as_mut_ptr().cast(), from.as_ptr().cast(), 3));
    }
    assert_eq!(to, [1, 2, 3, 9]);
}

fn freeing_null_succeeds() {
    // SAFETY: NULL is allowed.
    assert_ok(unsafe { (LIBRARY.device_free)(null_mut()) });
}
