//! The calls that concern a GPU as a whole.

use crate::backend::cuda::driver::{Device, Owner, Session, Site, initialise};
use crate::backend::cuda::loading;
use crate::backend::options::Options;
use crate::error::Result;

/// All the GPUs, so that their numbers are CUDA's, provided that one can run the kernels.
pub fn device_count() -> Result<i32> {
    let count = Device::count()?;
    let check = |ordinal| Device::get(ordinal)?.check_usable();
    (1..count).fold(check(0), |usable, ordinal| usable.or_else(|cause| check(ordinal).or(Err(cause)))).map(|()| count)
}

pub fn warm_up(device: i32) -> Result<()> {
    on_device(device, |session| {
        if session.device.has_pools() {
            session.device.pool()?;
        }
        loading::load_all(session)
    })
}

/// Runs `work` on a usable GPU that the caller names: in the current context if that is on it, else in its primary one.
pub fn on_device<T>(device: i32, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    initialise()?;
    Device::get(device)?.check_usable()?;
    Session::enter(&Options::default(), Site::With(Owner::device(device)), work)
}
