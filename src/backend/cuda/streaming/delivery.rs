//! Brings results from a staging buffer in host memory to the outputs that their producer cannot write.

use std::ptr;

use cudarc::driver::sys::CUDA_MEMCPY2D;
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_UNIFIED};

use crate::backend::cuda::driver::{self, Failure, Session};
use crate::backend::cuda::memory::{Buffer, Buffers};
use crate::backend::environment;
use crate::backend::staging::{Packing, PieceShape, Rows};
use crate::error::Result;
use crate::problem::Problem;

/// Staged values start aligned for any vector store.
const ALIGNMENT: usize = 256;
/// The largest pitch of a two-dimensional copy, on every GPU.
const MOST_PITCH: usize = i32::MAX as usize;

/// How results reach one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Their producer writes them, or there is no such output.
    Direct,
    ToHost,
    ToGpu,
}

#[derive(Clone, Copy, Debug)]
pub struct Routes {
    pub values: Route,
    pub indices: Route,
}

impl Routes {
    /// For the session's kernels. Gives the problem their addresses for the outputs that they reach.
    pub fn from_gpu(session: &Session, buffers: &Buffers, problem: &mut Problem) -> Result<Self> {
        let route = |buffer: &Option<Buffer>, origin: &mut Option<usize>| -> Result<Route> {
            let (Some(buffer), Some(origin)) = (buffer, origin) else { return Ok(Route::Direct) };
            let Some(address) = buffer.address_for(session)? else {
                return Ok(if buffer.is_on_gpu() { Route::ToGpu } else { Route::ToHost });
            };
            *origin = origin.wrapping_add(address.wrapping_sub(buffer.address));
            Ok(Route::Direct)
        };
        Ok(Self {
            values: route(&buffers.values, &mut problem.values)?,
            indices: route(&buffers.indices, &mut problem.indices)?,
        })
    }

    /// For the host. It leaves managed memory to the driver too, since some systems fault if it is touched mid-kernel.
    pub fn from_host(buffers: &Buffers) -> Self {
        let route =
            |buffer: Option<Buffer>| if buffer.is_some_and(|it| it.is_on_gpu()) { Route::ToGpu } else { Route::Direct };
        Self { values: route(buffers.values), indices: route(buffers.indices) }
    }

    pub fn are_direct(self) -> bool {
        (self.values, self.indices) == (Route::Direct, Route::Direct)
    }

    /// The largest pieces whose staged results fit in `bytes`.
    pub fn piece_shape(self, problem: &Problem, bytes: usize) -> PieceShape {
        let staged = |route, size| if route == Route::Direct { 0 } else { size };
        let result_bytes = staged(self.values, problem.output_dtype.size()) + staged(self.indices, size_of::<i64>());
        // Small budgets are for tests, and may be exceeded by the padding between the two outputs.
        let room = if bytes > 2 * ALIGNMENT { bytes - ALIGNMENT } else { bytes };
        let fits = |shape: PieceShape| shape.results().saturating_mul(result_bytes) <= room;
        let whole = PieceShape(problem.axes.each_ref().map(|axis| axis.results));
        if fits(whole) { whole } else { PieceShape::efficient(problem, bytes).shrunk(fits).grown(&problem.axes, fits) }
    }
}

/// Where one piece's staged results lie, and where they belong.
pub struct Delivery {
    pub bytes: usize,
    values: Option<Parcel>,
    indices: Option<Parcel>,
}

/// One output's share of the staging buffer.
struct Parcel {
    packing: Packing,
    offset: usize,
    route: Route,
}

impl Delivery {
    pub fn new(piece: &Problem, routes: Routes) -> Self {
        let mut bytes = 0_usize;
        let mut parcel = |packing: Option<Packing>, route| {
            let packing = packing.filter(|_| route != Route::Direct)?;
            let offset = bytes.next_multiple_of(ALIGNMENT);
            bytes = offset + packing.bytes;
            Some(Parcel { packing, offset, route })
        };
        let values = parcel(Packing::of_values(piece), routes.values);
        let indices = parcel(Packing::of_indices(piece), routes.indices);
        Self { bytes, values, indices }
    }

    /// The piece, writing its staged outputs to the buffer at `staging`.
    pub fn redirected(&self, piece: &Problem, staging: usize) -> Problem {
        let mut piece = *piece;
        if let Some(Parcel { packing, offset, .. }) = &self.values {
            piece.values = Some(staging + offset + packing.origin);
            piece.axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.values_stride = stride);
        }
        if let Some(Parcel { packing, offset, .. }) = &self.indices {
            piece.indices = Some(staging + offset + packing.origin);
            piece.axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.indices_stride = stride);
        }
        piece
    }

    /// Returns when the results have arrived.
    ///
    /// # Safety
    /// They are in host memory at `staging`, and the outputs are on the sides that their routes name.
    pub unsafe fn deliver(&self, session: &Session, staging: usize) -> Result<()> {
        for Parcel { packing, offset, route } in self.values.iter().chain(&self.indices) {
            let from = staging + offset;
            if *route == Route::ToHost {
                // SAFETY: the route says that the output is host memory, and the caller promises the staged bytes.
                unsafe { packing.scatter(from, session.threads) }?;
            } else {
                // SAFETY: the route says that the output is on a GPU. The staging buffer outlasts the copies, since the
                // wait follows even a failure.
                let queued =
                    packing.rows(0..packing.bytes).try_for_each(|rows| unsafe { copy_to_gpu(session, rows, from) });
                queued.and(session.wait())?;
            }
        }
        Ok(())
    }
}

/// Lets `produce` write the problem's results in host memory, piece by piece, and returns what it gave last.
///
/// # Safety
/// The outputs are on the sides that their routes name.
pub unsafe fn deliver_from_host<T>(
    session: &Session,
    problem: &Problem,
    routes: Routes,
    mut produce: impl FnMut(&Problem) -> Result<T>,
) -> Result<T> {
    if routes.are_direct() {
        return produce(problem);
    }
    let mut staging = Vec::<u64>::new();
    let mut outcome = None;
    for piece in routes.piece_shape(problem, environment::staging_bytes()?).pieces(problem) {
        let delivery = Delivery::new(&piece, routes);
        staging.try_reserve_exact(delivery.bytes.div_ceil(size_of::<u64>()))?;
        let address = staging.as_mut_ptr().expose_provenance();
        outcome = Some(produce(&delivery.redirected(&piece, address))?);
        // SAFETY: the results were just written there.
        unsafe { delivery.deliver(session, address) }?;
    }
    Ok(outcome.expect("a problem has results"))
}

/// # Safety
/// The rows are GPU memory, and their packed bytes at `packed` are host memory. Both outlast the queued copies.
unsafe fn copy_to_gpu(session: &Session, rows: Rows, packed: usize) -> Result<(), Failure> {
    let Rows { address, pitch, offset, width, count } = rows;
    let from = packed + offset;
    if count == 1 || pitch > MOST_PITCH {
        // SAFETY: the caller promises the rows on both sides.
        let copy_row =
            |row| unsafe { driver::cuMemcpyAsync(address + row * pitch, from + row * width, width, session.queue()) };
        return (0..count).try_for_each(copy_row);
    }
    let copy = CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_HOST,
        srcHost: ptr::with_exposed_provenance(from),
        srcPitch: width,
        dstMemoryType: CU_MEMORYTYPE_UNIFIED,
        dstDevice: address as u64,
        dstPitch: pitch,
        WidthInBytes: width,
        Height: count,
        srcXInBytes: 0,
        srcY: 0,
        srcDevice: 0,
        srcArray: ptr::null_mut(),
        dstXInBytes: 0,
        dstY: 0,
        dstHost: ptr::null_mut(),
        dstArray: ptr::null_mut(),
    };
    // SAFETY: the caller promises the rows on both sides, and `copy` describes just those.
    unsafe { driver::cuMemcpy2DAsync_v2(&copy, session.queue()) }
}
