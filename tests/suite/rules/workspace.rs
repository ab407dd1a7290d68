//! `matreduce_prepare` tells the workspace that a call needs, and a call with that much gives the same bits.

use crate::abi::{self, ERROR_ARGUMENT};
use crate::buffer::{Buffer, Side};
use crate::call::Staged;
use crate::case::{Border, Case, Op, Scope, Window};
use crate::dtype::{ALL, Dtype};
use crate::library::assert_ok;
use crate::random::data::Data;
use crate::random::features::Feature;
use crate::random::{Kind, for_each_seed, holes, pick};
use crate::rules::mixtures::{FRAMED, LINES, WINDOWS};
use crate::settings::{SETTINGS, Target, by_size};
use crate::statistics::Statistics;
use crate::trial::{Needs, test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::ptr::{null_mut, without_provenance_mut};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(the_size_is_optional),
        test(a_call_without_results_needs_none),
        Needs::Target(Target::Cpu).test(the_cpu_needs_none_and_ignores_any),
        Needs::Target(Target::Device).test(an_unfit_workspace_is_refused_with_the_size_needed),
        Needs::Target(Target::Device).test(the_size_serves_the_single_call),
    ];
    trials.extend(typed(&ALL, the_prepared_size_serves_whatever_the_workspace_holds));
    trials
}

fn with_workspace(options: abi::Options, workspace: &Buffer, workspace_bytes: usize) -> abi::Options {
    abi::Options { workspace: workspace.at(0), workspace_bytes, ..options }
}

fn the_prepared_size_serves_whatever_the_workspace_holds(dtype: Dtype) {
    for_each_seed("workspace", dtype, by_size(8, 40), |seed, rng| {
        let (feature, families) = pick(
            rng,
            &[
                (Feature::Holes, LINES),
                (Feature::Missing, LINES),
                (Feature::Missing, WINDOWS),
                (Feature::Border, FRAMED),
            ],
        );
        let (family, elements) = pick(rng, families);
        let mut cases = vec![feature.case(seed, rng, dtype, (family, elements * by_size(1, 10)))];
        for _ in 0..rng.usize(0..3) {
            let kind = pick(rng, &[Kind::Extreme, Kind::SumToAnyType, Kind::Moment]);
            cases.push(feature.sibling(rng, &cases[0], kind));
        }
        let mut statistics = Statistics::new(&cases, &holes::elements(rng, &cases[0]));
        let bytes = statistics.prepare();
        assert!(bytes <= if SETTINGS.target == Target::Cpu { 0 } else { 64 << 20 }, "{bytes} bytes for {cases:?}");
        let side = if SETTINGS.target == Target::Cpu { Side::Host } else { Side::Device };
        let workspace = Buffer::repeating(side, bytes.max(1), &[rng.u8(..)]);
        statistics.call.options = statistics.call.options.map(|options| with_workspace(options, &workspace, bytes));
        statistics.run();
    });
}

/// On a GPU, the first takes its edges through the workspace. The second is in a bundle of its own.
fn bordered() -> ([Case; 2], Vec<u64>) {
    let Scope::PerWindow(window) = Scope::centred(5, 5) else { unreachable!() };
    let scope = Scope::PerWindow(Window { border: Some(Border::Wrap), ..window });
    let cases = [Op::Mean, Op::Max].map(|op| Case { indices: false, ..Case::new(op, scope, Dtype::F32, 40, 60) });
    (cases, Data::Ordinary.generate(&mut Rng::with_seed(1), &cases[0]))
}

fn the_size_is_optional() {
    let (cases, elements) = bordered();
    let statistics = Statistics::new(&cases, &elements);
    // SAFETY: the arguments describe these cases' buffers, and a misaligned size is refused.
    unsafe {
        assert_ok(statistics.call.prepare(null_mut()));
        assert_eq!(statistics.call.prepare(without_provenance_mut(4)), ERROR_ARGUMENT);
    }
}

fn a_call_without_results_needs_none() {
    assert_eq!(Statistics::new(&[Case::new(Op::Max, Scope::PerRow, Dtype::F32, 0, 3)], &[]).prepare(), 0);
}

fn the_cpu_needs_none_and_ignores_any() {
    let (cases, elements) = bordered();
    let options = abi::Options { workspace: without_provenance_mut(3), workspace_bytes: !0, ..Default::default() };
    let (mut statistics, mut single) = (Statistics::new(&cases, &elements), Staged::new(&cases[0], &elements));
    (statistics.call.options, single.call.options) = (Some(options), options);
    assert_eq!(statistics.prepare(), 0);
    assert_eq!(statistics.run()[0], single.run());
}

fn an_unfit_workspace_is_refused_with_the_size_needed() {
    let (cases, elements) = bordered();
    let mut statistics = Statistics::new(&cases, &elements);
    let needed = statistics.prepare();
    let [on_gpu, on_host] = [Side::Device, Side::Host].map(|side| Buffer::new(side, 2 * needed, true));
    let refused = |workspace, workspace_bytes, words: &str| {
        let options = abi::Options { workspace, workspace_bytes, ..Default::default() };
        let words = ["options.workspace", words, &format!("needs {needed}")];
        statistics.assert_only_the_call_is_refused(ERROR_ARGUMENT, &words, |call| call.options = Some(options));
    };
    refused(on_gpu.at(0), needed - 1, &format!("workspace_bytes is {}", needed - 1));
    refused(on_gpu.at(0), 0, "workspace_bytes is 0");
    refused(on_gpu.at(0), !0, "2^63");
    refused(on_gpu.at(128), needed, "multiple of 256");
    refused(on_host.at(0), needed, "host memory");
    let below = |address: usize| without_provenance_mut(address / 256 * 256);
    refused(below(statistics.call.input.unwrap().data.addr() + 256), needed, "overlaps input.data");
    // It may reach a buffer that follows, too.
    refused(below(statistics.call.outputs[1].values.addr() + 256), needed, "overlaps");

    statistics.call.options = Some(with_workspace(Default::default(), &on_gpu, 1));
    assert_eq!(statistics.prepare(), needed, "preparing ignores the workspace");
}

fn the_size_serves_the_single_call() {
    let ([case, _], elements) = bordered();
    let needed = Statistics::new(&[case], &elements).prepare();
    let (mut single, workspace) = (Staged::new(&case, &elements), Buffer::new(Side::Device, needed, true));
    single.call.options = with_workspace(single.call.options, &workspace, needed);
    single.assert_refused(ERROR_ARGUMENT, &[&format!("needs {needed}")], |call| call.options.workspace_bytes -= 1);
    single.run();
}
