//! Elements that a mask or a no-data value leaves out have no effect.

mod known;
mod refused;

use super::mixtures::{
    LINES, TINY, WINDOWS, check_accumulators, check_async, check_calls, check_packed_calls, check_statistics,
};
use super::streaming::assert_pass;
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::{ALL, Dtype};
use crate::mask::{Bytes, Mask};
use crate::random::data::Data;
use crate::random::features::Feature::Holes;
use crate::random::{geometry, holes};
use crate::region::Layout;
use crate::settings::Target;
use crate::trial::{Needs, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        vec![
            Needs::Target(Target::Upload).test(uploads_may_be_cut_into_tiny_pieces),
            Needs::Target(Target::Device).test(async_calls_read_host_values_before_they_return),
        ],
        typed(&ALL, lines_are_exact),
        typed(&ALL, windows_are_exact),
        typed(&ALL, halved_images_are_exact),
        typed(&[Dtype::U8, Dtype::I16, Dtype::F32, Dtype::F64], a_pixels_mask_may_be_spaced_or_reversed),
        typed(&ALL, vast_padding_is_exact),
        typed(&ALL, tiny_inputs_are_exact),
        typed(&ALL, statistics_are_exact),
        typed(&ALL, accumulators_are_exact_in_any_split),
        known::trials(),
        refused::trials(),
    ];
    topics.into_iter().flatten().collect()
}

fn lines_are_exact(dtype: Dtype) {
    check_calls(Holes, LINES, dtype, (12, 40));
}

fn windows_are_exact(dtype: Dtype) {
    check_calls(Holes, WINDOWS, dtype, (18, 60));
}

fn halved_images_are_exact(dtype: Dtype) {
    check_packed_calls(Holes, &[(geometry::halved_images, 10_000)], dtype, (40, 150));
}

/// Such as the alpha of another image, over pixels of whole vectors and of less.
fn a_pixels_mask_may_be_spaced_or_reversed(dtype: Dtype) {
    let (rng, mask_shape) = (&mut Rng::with_seed(dtype as u64), [1, 12, 48, 1]);
    let scopes = [Scope::Global, Scope::PerCol, Scope::tiles(2, 2), Scope::centred(9, 31), Scope::centred(1, 31)];
    for (channels, step) in [1, 3, 16 / dtype.size()].into_iter().flat_map(|channels| [(channels, 4), (channels, -1)]) {
        let packed = Mask::packed(mask_shape, Bytes::Drawn(holes::Holes::Blobs, rng.u64(..)));
        let layout = Layout { strides: packed.layout.strides.map(|stride| stride * step), ..packed.layout };
        let mask = Some(Mask { layout, spelling: Spelling::Literal, ..packed });
        for (scope, op) in scopes.into_iter().flat_map(|scope| [(scope, Op::Mean), (scope, Op::Max)]) {
            let case = Case { mask, ..Case::batched(op, scope, dtype, [1, 12, 48, channels]) };
            case.check(&Data::Ordinary.generate(rng, &case));
        }
    }
}

fn vast_padding_is_exact(dtype: Dtype) {
    check_calls(Holes, &[(geometry::vast_windows, 300)], dtype, (3, 15));
}

fn tiny_inputs_are_exact(dtype: Dtype) {
    check_calls(Holes, TINY, dtype, (15, 150));
}

fn statistics_are_exact(dtype: Dtype) {
    check_statistics(Holes, &[LINES, WINDOWS, TINY].concat(), dtype, (5, 22));
}

fn accumulators_are_exact_in_any_split(dtype: Dtype) {
    check_accumulators(Holes, dtype, (6, 30));
}

fn uploads_may_be_cut_into_tiny_pieces() {
    assert_pass("holes::tiny_inputs", "512", "100..110");
    assert_pass("holes::lines", "8192", "100..104");
    assert_pass("holes::windows", "8192", "100..104");
    assert_pass("holes::statistics", "8192", "100..102");
    assert_pass("holes::accumulators", "4096", "100..103");
}

fn async_calls_read_host_values_before_they_return() {
    check_async(Holes, &[LINES, WINDOWS, TINY].concat());
}
