//! Checkpoint, restore and rollback, cut short at every point, with edits between the crash and the recovery.
//!
//! A restore that is cut short shows a mixture of two states, so it has a scene and a checker of its own.

mod edits;
mod scene;
mod sweep;
