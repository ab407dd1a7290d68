//! The oracle is held against the processor's arithmetic and against itself.

use crate::dtype::{self, Dtype};
use crate::oracle::{Method, Number, reduce_by};
use crate::random::{self, data, geometry};
use crate::trial::test;
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![test(it_rounds_as_the_processor_does), test(it_knows_the_half_types), test(its_two_methods_agree)]
}

fn it_rounds_as_the_processor_does() {
    let mut rng = Rng::with_seed(1);
    let exact = |value: f64| Number::decode(Dtype::F64, value.to_bits());
    for _ in 0..50_000 {
        // Short significands give ties.
        let mut draw = |exponents| {
            let fraction = rng.u64(..1 << 52) & u64::MAX << rng.u32(..53);
            f64::from_bits(u64::from(rng.bool()) << 63 | rng.u64(exponents) << 52 | fraction)
        };
        let (any, tiny, single, a, b) = (draw(0..2047), draw(0..30), draw(860..1160), draw(990..1090), draw(990..1090));
        let bits = rng.u32(1..32);
        let divisor = rng.u64(1..1 << bits);
        for value in [any, tiny] {
            assert_eq!(exact(value).round(divisor, Dtype::F64), (value / divisor as f64).to_bits(), "{value:e}");
        }
        assert_eq!(exact(a).plus(&exact(b)).round(1, Dtype::F64), (a + b).to_bits(), "{a:e} + {b:e}");
        assert_eq!(Dtype::F32.of(single), u64::from((single as f32).to_bits()), "{single:e}");
        assert_eq!(Dtype::I64.of(a), a.round_ties_even() as i64 as u64, "{a:e}");
        assert_eq!(Dtype::U8.of(a), u64::from(a.round_ties_even() as u8), "{a:e}");
        let integer = rng.i64(..) >> rng.u32(..64);
        let rounded = Number::decode(Dtype::I64, integer as u64).round(1, Dtype::F32);
        assert_eq!(rounded, u64::from((integer as f32).to_bits()), "{integer}");
    }
}

fn it_knows_the_half_types() {
    let values = [1.0, -2.5, 65519.0, 65520.0, 2f64.powi(-24), -2f64.powi(-25), f64::NAN];
    assert_eq!(Dtype::F16.all_of(&values), [0x3c00, 0xc100, 0x7bff, 0x7c00, 0x0001, 0x8000, 0x7e00]);
    assert_eq!(Dtype::Bf16.all_of(&values), [0x3f80, 0xc020, 0x4780, 0x4780, 0x3380, 0xb300, 0x7fc0]);
}

fn its_two_methods_agree() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let (dtype, geometry) = (random::pick(rng, &dtype::ALL), geometry::any(rng, 300));
        let case = random::case(seed, rng, dtype, geometry);
        let elements = data::random(rng, &case);
        let [direct, separable] = [Method::Direct, Method::Separable].map(|method| reduce_by(method, &case, &elements));
        assert_eq!(direct, separable, "{case:?}");
    }
}
