use super::*;
use crate::problem::{Input, Layout, Location, Op, Output, Problem, Scope, Window, WindowAxis};

#[test]
fn a_run_holds_what_the_map_locates() {
    let random = &mut fastrand::Rng::with_seed(1);
    let memory: Vec<u16> = (0..1 << 16).map(|_| random.u16(..) & 0x0303).collect();
    let middle = memory.as_ptr().expose_provenance() + (1 << 16);
    for _ in 0..20_000 {
        let counts @ [channels, cols, rows, batch] = [4, 12, 5, 2].map(|most| random.usize(1..=most));
        let mut view = |dtype: Dtype| {
            let mut packed = dtype.size() as isize;
            let strides = counts.map(|count| {
                let stride = packed * random.choice([1, 1, 1, 1, 1, 2, -1, 0]).unwrap();
                packed = packed.max(stride.abs() * count as isize);
                Some(stride)
            });
            Input::new(middle, dtype, Layout { channels, cols, rows, batch, strides }).unwrap()
        };
        let (mut input, mask) = (view(Dtype::U16), view(Dtype::U8));
        input.nodata = random.bool().then_some(1);
        if random.bool() {
            input.set_mask(&mask).unwrap();
        }
        use Border::*;
        let constant = Constant(random.u64(..3));
        let border = random.choice([constant, Replicate, Symmetric, Reflect101, Wrap]);
        let [rows, cols] = [(); 2].map(|()| {
            let [pad_before, pad_after] = [(); 2].map(|()| random.usize(..20).saturating_sub(4));
            WindowAxis { size: 1, stride: 1, pad_before, pad_after, dilation: 1 }
        });
        let window = Window { rows, cols, ceil: false, count_padding: false, border };
        let scope = if random.bool() { Scope::PerWindow(window) } else { Scope::Global };
        let missing = Default::default();
        let output =
            Output { values: Some(8), dtype: Some(Dtype::U16), len: 1 << 20, indices: None, row_stride: None, missing };
        let problem = Problem::new(Op::Sum, false, &input, &scope, &output).unwrap().unwrap().normalised();
        let Some(sieve) = problem.sieve else { continue };

        let (along, mut address) = (problem.axes[random.usize(..3)], problem.data);
        for axis in problem.axes.iter().filter(|&axis| *axis != along) {
            address = address.wrapping_add_signed(random.isize(0..axis.len as isize) * axis.stride);
        }
        let (first, spacing) = (random.usize(..along.len), random.choice([1, 1, 1, 2, 3, -1, -2]).unwrap());
        let room = if spacing > 0 { along.len - 1 - first } else { first };
        let (len, stride) = (room / isize::unsigned_abs(spacing) + 1, spacing * along.stride);
        address = address.wrapping_add_signed(first as isize * along.stride);
        let (mut values, mut flags) = (vec![7_u16; len], vec![7; len]);
        // SAFETY: the run lies along one axis of the problem, whose buffers lie within `memory`.
        unsafe {
            Sifter::new(&sieve, Dtype::U16).read(address, stride, 9, bytemuck::cast_slice_mut(&mut values), &mut flags)
        };

        let bytes: &[u8] = bytemuck::cast_slice(&memory);
        let offset = |address: usize| address - memory.as_ptr().addr();
        for (i, found) in values.into_iter().zip(flags).enumerate() {
            let address = address.wrapping_add_signed(i as isize * stride);
            let has_mask = sieve.map.is_some_and(|map| map.mask.is_some());
            let bits = match sieve.map.map_or(Location::Memory { data: address, mask: 0 }, |map| map.locate(address)) {
                Location::Constant(bits) => Some(bits as u16),
                Location::Memory { data, mask } => {
                    (!has_mask || bytes[offset(mask)] != 0).then_some(memory[offset(data) / 2])
                }
            };
            let value = bits.filter(|&bits| !sieve.leaves_out(Dtype::U16, bits.into()));
            assert_eq!(found, (value.unwrap_or(9), value.is_some().into()), "{i} of {problem:?}");
        }
    }
}
