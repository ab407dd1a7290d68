//! The host's side of moving a problem through buffers that hold only a piece of it. Nothing here knows of a GPU.

mod packing;
mod piece_shape;
mod store;

pub use packing::{Packing, Rows};
pub use piece_shape::PieceShape;
pub use store::store;
