//! The oracle is held against the processor's arithmetic and against itself.

use crate::case::{Case, Op, Scope};
use crate::dtype::{self, Dtype};
use crate::oracle::{Method, Number, reduce, reduce_by};
use crate::random::features::Feature;
use crate::random::{self, geometry, holes};
use crate::trial::test;
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![
        test(it_rounds_as_the_processor_does),
        test(it_takes_roots_as_the_processor_does),
        test(its_variance_is_the_mean_squared_deviation),
        test(it_knows_the_half_types),
        test(its_two_methods_agree),
    ]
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
            assert_eq!(exact(value).round(divisor.into(), Dtype::F64), (value / divisor as f64).to_bits(), "{value:e}");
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

fn it_takes_roots_as_the_processor_does() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let double = f64::from_bits(rng.u64(..f64::INFINITY.to_bits()) >> (rng.u32(..4) / 3 * 20));
        let exact = Number::decode(Dtype::F64, double.to_bits());
        assert_eq!(exact.root(1).round(1, Dtype::F64), double.sqrt().to_bits(), "{double:e}");
        // An exact root must not seem to lie beside a tie.
        let (integer, divisor) = (rng.u64(..) >> rng.u32(..64), rng.u64(1..) >> rng.u32(..64) | 1);
        let radicand = Number::decode(Dtype::U64, integer).squared().times_less(divisor, &Number::ZERO);
        assert_eq!(radicand.root(divisor.into()).round(1, Dtype::F32), u64::from((integer as f32).to_bits()));
        assert_eq!(
            radicand.root(4 * u128::from(divisor)).round(1, Dtype::U64),
            integer / 2 + u64::from(integer % 4 == 3)
        );
    }
}

/// The numbers are so small that a double holds each numerator and denominator, and its division rounds once.
fn its_variance_is_the_mean_squared_deviation() {
    let mut rng = Rng::with_seed(3);
    for n in 2..200 {
        let values: Vec<f64> = (0..n).map(|_| rng.i8(..).into()).collect();
        let (count, sum) = (n as f64, values.iter().sum::<f64>());
        let deviations: f64 = values.iter().map(|value| (count * value - sum).powi(2)).sum();
        for (op, divisor) in [(Op::Variance, count), (Op::SampleVariance, count - 1.0)] {
            let case = Case { output: Some(Dtype::F64), ..Case::new(op, Scope::Global, Dtype::I8, 1, n) };
            let variance = deviations / (count * count * divisor);
            assert_eq!(reduce(&case, &Dtype::I8.all_of(&values)).values, [variance.to_bits()]);
        }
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
        let dtype = random::pick(rng, &dtype::ALL);
        let case = match seed % 3 {
            0 => Feature::Border.case(seed, rng, dtype, (geometry::wide_pads, 100)),
            _ => Feature::Missing.case(seed, rng, dtype, (geometry::any, 300)),
        };
        let elements = holes::elements(rng, &case);
        let [direct, separable] = [Method::Direct, Method::Separable].map(|method| reduce_by(method, &case, &elements));
        assert_eq!(direct, separable, "{case:?}");
    }
}
