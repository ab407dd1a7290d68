//! The right answer to any case, from big integers. It shares no code with the library.

mod axis;
mod format;
mod number;
mod totals;
mod values;

use crate::case::{Case, Op, Results, Scope};
use crate::dtype::{Dtype, Float};
pub use axis::Spans;
pub use format::Fields;
pub use number::Number;
pub use totals::Totals;
use values::Values;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Visit each element of each result, as the definition says.
    Direct,
    /// Along the rows and then down the columns, for windows that overlap.
    Separable,
}

/// What each result covers down the rows and along the columns; `None` for windows that must be refused.
pub fn spans(case: &Case) -> Option<[Spans; 2]> {
    let [_, rows, cols, _] = case.shape;
    Some(match case.scope {
        Scope::Global => [Spans::whole(rows), Spans::whole(cols)],
        Scope::PerRow => [Spans::each(rows), Spans::whole(cols)],
        Scope::PerCol => [Spans::whole(rows), Spans::each(cols)],
        Scope::PerWindow(w) => {
            let windows = if w.border.is_some() { Spans::bordered } else { Spans::windows };
            [windows(rows, w.rows, w.ceil)?, windows(cols, w.cols, w.ceil)?]
        }
    })
}

/// `elements` are packed as [batch][rows][cols][channels].
pub fn reduce(case: &Case, elements: &[u64]) -> Results {
    let [down, along] = spans(case).expect("valid windows");
    let overlapping = down.work() * along.work() > 6 * down.len * along.len;
    reduce_by(if overlapping { Method::Separable } else { Method::Direct }, case, elements)
}

pub fn reduce_by(method: Method, case: &Case, elements: &[u64]) -> Results {
    let [batch, _, _, channels] = case.shape;
    let (spans, values) = (spans(case).expect("valid windows"), Values::new(case, elements));
    let missing = (case.fill.unwrap_or(case.output.and_then(Dtype::float).map_or(0, Float::nan)), -1);
    let per_matrix = spans[0].list.len() * spans[1].list.len();
    let count = batch * per_matrix * channels;
    let mut results = Results { values: vec![0; count], indices: vec![0; count] };
    for (b, k) in (0..batch).flat_map(|b| (0..channels).map(move |k| (b, k))) {
        let plane = Plane { case, method, spans: &spans, at: |i| values.at(b, k, i) };
        for (i, result) in if case.op.is_extreme() { plane.extremes() } else { plane.sums() }.enumerate() {
            let at = (b * per_matrix + i) * channels + k;
            (results.values[at], results.indices[at]) = result.unwrap_or(missing);
        }
    }
    if case.output.is_none() {
        results.values.clear();
    }
    if !case.indices {
        results.indices.clear();
    }
    results
}

/// One channel of one matrix. `at` takes `row * cols + col`, and gives the value there.
struct Plane<'a, At> {
    case: &'a Case,
    method: Method,
    spans: &'a [Spans; 2],
    at: At,
}

/// Each result's bits and index, unless it is missing.
type Finished = std::vec::IntoIter<Option<(u64, i64)>>;

impl<At: Fn(usize) -> Option<u64>> Plane<'_, At> {
    fn fold<T: Clone>(&self, empty: T, lift: impl Fn(usize) -> T, merge: impl Fn(&T, &T) -> T) -> Vec<T> {
        let [down, along] = self.spans;
        let mut results = Vec::with_capacity(down.list.len() * along.list.len());
        if self.method == Method::Direct {
            for (&rows, &cols) in down.list.iter().flat_map(|rows| along.list.iter().map(move |cols| (rows, cols))) {
                let positions =
                    down.positions(rows).flat_map(|r| along.positions(cols).map(move |c| r * along.len + c));
                results.push(positions.fold(empty.clone(), |total, i| merge(&total, &lift(i))));
            }
        } else {
            let row = |r| along.fold((0..along.len).map(|c| lift(r * along.len + c)).collect(), &merge).into_iter();
            let mut rows: Vec<_> = (0..down.len).map(row).collect();
            let column = |_| down.fold(rows.iter_mut().flat_map(Iterator::next).collect(), &merge).into_iter();
            let mut columns: Vec<_> = (0..along.list.len()).map(column).collect();
            for _ in &down.list {
                results.extend(columns.iter_mut().flat_map(Iterator::next));
            }
        }
        results
    }

    fn number(&self, i: usize) -> Option<Number> {
        (self.at)(i).map(|bits| Number::decode(self.case.dtype, bits))
    }

    fn round(&self, number: &Number) -> u64 {
        self.case.output.map_or(0, |dtype| number.round(1, dtype))
    }

    fn sums(&self) -> Finished {
        let Case { op, output, min_count, .. } = *self.case;
        let lift = |i| self.number(i).map_or(Totals::EMPTY, |number| Totals::of(number, op.is_moment()));
        let totals = self.fold(Totals::EMPTY, lift, Totals::plus);
        let [down, along] = self.spans;
        let counts_padding = matches!(self.case.scope, Scope::PerWindow(window) if window.count_padding);
        let finish = |(i, totals): (usize, &Totals)| {
            let (rows, cols) = (down.list[i / along.list.len()], along.list[i % along.list.len()]);
            let padding = rows.padded_count * cols.padded_count - rows.count * cols.count;
            let zeros = if counts_padding { padding as u64 } else { 0 };
            let bits = totals.result(op, zeros, output.expect("only extremes have indices"))?;
            (op == Op::Count || totals.count >= min_count).then_some((bits, -1))
        };
        totals.iter().enumerate().map(finish).collect::<Vec<_>>().into_iter()
    }

    /// The higher the rank, the sooner a value wins.
    fn rank(&self, bits: u64) -> i128 {
        let (order, magnitude) = match self.case.dtype.float() {
            None => (self.case.dtype.integer(bits), self.case.dtype.integer(bits).abs()),
            Some(_) if self.case.dtype.is_nan(bits) => return i128::MAX,
            Some(float) => {
                let magnitude = i128::from(bits & !float.sign());
                (if bits & float.sign() == 0 { magnitude } else { -1 - magnitude }, magnitude)
            }
        };
        match self.case.op {
            Op::MaxAbs => magnitude,
            Op::Min => -order,
            _ => order,
        }
    }

    fn extremes(&self) -> Finished {
        use std::cmp::Reverse;
        let lift = |i| (self.at)(i).map_or((None, 0), |bits| (Some((self.rank(bits), Reverse(i))), 1));
        let winners = self.fold((None, 0), lift, |a, b| (a.0.max(b.0), a.1 + b.1));
        let cols = self.spans[1].len;
        let finish = |(winner, count): (Option<_>, u64)| {
            let (_, Reverse(i)) = winner.filter(|_| count >= self.case.min_count)?;
            let value = if self.case.op == Op::MaxAbs { self.number(i)?.abs() } else { self.number(i)? };
            let index = match self.case.scope {
                Scope::PerRow => i % cols,
                Scope::PerCol => i / cols,
                _ => i,
            };
            Some((self.round(&value), index as i64))
        };
        winners.into_iter().map(finish).collect::<Vec<_>>().into_iter()
    }
}
