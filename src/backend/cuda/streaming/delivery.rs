//! Brings results from a staging buffer in host memory to the outputs that their producer cannot write.

use std::ptr;

use cudarc::driver::sys::CUDA_MEMCPY2D;
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_UNIFIED};

use crate::backend::cuda::driver::{self, Failure, Session};
use crate::backend::cuda::memory::{Buffer, Buffers};
use crate::backend::environment;
use crate::backend::staging::{Packing, PieceShape, Rows};
use crate::error::Result;
use crate::problem::{Bundle, Follower, OwnedBundle, Problem, Problems};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routes {
    pub values: Route,
    pub indices: Route,
}

impl Routes {
    /// For the session's kernels. Gives the problem their addresses for the outputs that they reach.
    fn of_member(session: &Session, buffers: &Buffers, problem: &mut Problem) -> Result<Self> {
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

    /// As [`Self::of_member`], for a bundle. `None` where the kernels reach only some of the members' outputs.
    pub fn from_gpu(session: &Session, buffers: &Buffers, bundle: Bundle) -> Result<Option<(Self, OwnedBundle)>> {
        let mut members: Problems = bundle.members().collect();
        let mut common = None;
        for member in &mut members {
            let own = Self::of_member(session, &buffers.moved_to(member), member)?;
            if *common.get_or_insert(own) != own {
                return Ok(None);
            }
        }
        Ok(common.map(|routes| (routes, OwnedBundle::new(&members))))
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
    pub fn piece_shape(self, bundle: Bundle, bytes: usize) -> PieceShape {
        let staged = |route, size| if route == Route::Direct { 0 } else { size };
        let of_output =
            |output: Follower| staged(self.values, output.dtype.size()) + staged(self.indices, size_of::<i64>());
        let (problem, result_bytes) = (bundle.lead, bundle.outputs().map(of_output).sum());
        // Small budgets are for tests, and may be exceeded by the padding between the outputs.
        let padding = ALIGNMENT * (2 * bundle.followers.len() + 1);
        let room = if bytes > 2 * padding { bytes - padding } else { bytes };
        let fits = |shape: PieceShape| shape.results().saturating_mul(result_bytes) <= room;
        let whole = PieceShape(problem.axes.each_ref().map(|axis| axis.results));
        if fits(whole) { whole } else { PieceShape::efficient(problem, bytes).shrunk(fits).grown(&problem.axes, fits) }
    }
}

/// Where the staged results of a piece of a bundle lie, and where they belong.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub piece: Bundle<'a>,
    pub routes: Routes,
}

/// One output's share of the staging buffer.
struct Parcel {
    packing: Packing,
    offset: usize,
    route: Route,
}

impl Delivery<'_> {
    /// Each member, with the parcels of its values and of its indices.
    fn parcels(&self) -> impl Iterator<Item = (Problem, [Option<Parcel>; 2])> {
        let mut end = 0_usize;
        self.piece.members().map(move |member| {
            let outputs = [
                (Packing::of_values(&member), self.routes.values),
                (Packing::of_indices(&member), self.routes.indices),
            ];
            let parcels = outputs.map(|(packing, route)| {
                let packing = packing.filter(|_| route != Route::Direct)?;
                let offset = end.next_multiple_of(ALIGNMENT);
                end = offset + packing.bytes;
                Some(Parcel { packing, offset, route })
            });
            (member, parcels)
        })
    }

    fn all_parcels(&self) -> impl Iterator<Item = Parcel> {
        self.parcels().flat_map(|(_, parcels)| parcels).flatten()
    }

    pub fn bytes(&self) -> usize {
        self.all_parcels().last().map_or(0, |last| last.offset + last.packing.bytes)
    }

    /// The piece, writing its staged outputs to the buffer at `staging`. Results that lie alike are packed alike.
    pub fn redirected(&self, staging: usize) -> OwnedBundle {
        let members = self.parcels().map(|(mut member, [values, indices])| {
            if let Some(Parcel { packing, offset, .. }) = values {
                member.values = Some(staging + offset + packing.origin);
                member.axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.values_stride = stride);
            }
            if let Some(Parcel { packing, offset, .. }) = indices {
                member.indices = Some(staging + offset + packing.origin);
                member.axes.iter_mut().zip(packing.strides).for_each(|(axis, stride)| axis.indices_stride = stride);
            }
            member
        });
        OwnedBundle::new(&members.collect::<Problems>())
    }

    /// Returns when the results have arrived.
    ///
    /// # Safety
    /// They are in host memory at `staging`, and the outputs are on the sides that their routes name.
    pub unsafe fn deliver(&self, session: &Session, staging: usize) -> Result<()> {
        for Parcel { packing, offset, route } in self.all_parcels().filter(|_| !session.rehearses) {
            let from = staging + offset;
            if route == Route::ToHost {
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

/// Lets `produce` write the bundle's results in host memory, piece by piece, and returns what it gave last.
///
/// # Safety
/// The outputs are on the sides that their routes name.
pub unsafe fn deliver_from_host<T>(
    session: &Session,
    bundle: Bundle,
    routes: Routes,
    mut produce: impl FnMut(Bundle) -> Result<T>,
) -> Result<T> {
    if routes.are_direct() {
        return produce(bundle);
    }
    let mut staging = Vec::<u64>::new();
    let mut outcome = None;
    for piece in routes.piece_shape(bundle, environment::staging_bytes()?).pieces(bundle.lead) {
        let delivery = Delivery { piece: bundle.over(&piece), routes };
        staging.try_reserve_exact(delivery.bytes().div_ceil(size_of::<u64>()))?;
        let address = staging.as_mut_ptr().expose_provenance();
        outcome = Some(produce(delivery.redirected(address).bundle())?);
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
        let copy_row = |row| unsafe { session.copy(address + row * pitch, from + row * width, width) };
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
    session.queue(|stream| unsafe { driver::cuMemcpy2DAsync_v2(&copy, stream) })
}
