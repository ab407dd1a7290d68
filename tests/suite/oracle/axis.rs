//! Which positions along one axis each result covers.

use crate::case::Axis;

/// The real positions of one window: `first`, `first + step`, and so on.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: usize,
    pub count: usize,
    /// `count`, with the positions in the padding.
    pub padded_count: usize,
}

pub struct Spans {
    pub len: usize,
    pub size: usize,
    pub step: usize,
    pub list: Vec<Span>,
}

impl Spans {
    pub fn whole(len: usize) -> Self {
        Self { len, size: len, step: 1, list: vec![Span { first: 0, count: len, padded_count: len }] }
    }

    pub fn each(len: usize) -> Self {
        Self { len, size: 1, step: 1, list: (0..len).map(|first| Span { first, count: 1, padded_count: 1 }).collect() }
    }

    /// `None` where the library must refuse the windows.
    pub fn windows(len: usize, axis: Axis, ceil: bool) -> Option<Self> {
        Self::of(len, axis, count(len, axis, ceil)?)
    }

    /// As many windows, where the padding holds values. Positions count from the padding's start.
    pub fn bordered(len: usize, axis: Axis, ceil: bool) -> Option<Self> {
        let windows = count(len, axis, ceil).filter(|_| len > 0)?;
        Self::of(axis.before + len + axis.after, Axis { before: 0, after: 0, ..axis }, windows)
    }

    fn of(len: usize, axis: Axis, windows: i64) -> Option<Self> {
        let [end, size, stride, before, after, dilation] =
            [len, axis.size, axis.stride, axis.before, axis.after, axis.dilation].map(|value| value as i64);
        let span = |window| {
            let start = window * stride - before;
            let below = |limit: i64| ceil_div(limit - start, dilation).clamp(0, size);
            (below(end) > below(0)).then(|| Span {
                first: (start + below(0) * dilation) as usize,
                count: (below(end) - below(0)) as usize,
                padded_count: below(end + after) as usize,
            })
        };
        let list: Vec<_> = (0..windows).map(span).collect::<Option<_>>()?;
        Some(Self { len, size: axis.size, step: axis.dilation, list })
    }

    pub fn positions(&self, span: Span) -> impl Iterator<Item = usize> {
        (0..span.count).map(move |i| span.first + i * self.step)
    }

    /// How many positions the spans hold together.
    pub fn work(&self) -> usize {
        self.list.iter().map(|span| span.count).sum()
    }

    /// Merges `line` over each span, in a time that does not depend on their size. Cut into blocks of one window's
    /// size, a span is the tail of one block, the head of the next, or both.
    pub fn fold<T: Clone>(&self, line: Vec<T>, merge: impl Fn(&T, &T) -> T) -> Vec<T> {
        let starts_block = |position: usize| (position / self.step).is_multiple_of(self.size);
        let block = |position: usize| position / self.step / self.size;
        let (mut heads, mut tails) = (line.clone(), line);
        for i in (0..self.len).filter(|&i| !starts_block(i)) {
            heads[i] = merge(&heads[i - self.step], &heads[i]);
        }
        for i in (0..self.len).rev().filter(|&i| !starts_block(i)) {
            tails[i - self.step] = merge(&tails[i - self.step], &tails[i]);
        }
        let over = |&Span { first, count, .. }| match first + (count - 1) * self.step {
            last if starts_block(first) => heads[last].clone(),
            last if block(first) == block(last) => tails[first].clone(),
            last => merge(&tails[first], &heads[last]),
        };
        self.list.iter().map(over).collect()
    }
}

fn ceil_div(a: i64, b: i64) -> i64 {
    -(-a).div_euclid(b)
}

/// How many windows fit, if any do.
fn count(len: usize, axis: Axis, ceil: bool) -> Option<i64> {
    if axis.size == 0 || axis.stride == 0 {
        return None;
    }
    let [end, size, stride, before, after, dilation] =
        [len, axis.size, axis.stride, axis.before, axis.after, axis.dilation].map(|value| value as i64);
    let room = end + before + after - ((size - 1) * dilation + 1);
    let windows = 1 + if ceil { ceil_div(room, stride) } else { room.div_euclid(stride) };
    Some(windows - i64::from(ceil && (windows - 1) * stride - before >= end)).filter(|&windows| windows > 0)
}
