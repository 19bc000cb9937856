//! Getting the disk back, and finding what is wrong: clean, archive, gc and doctor.

pub mod archiving;
pub mod clean;
pub mod doctor;
pub mod file_store;
pub mod gc;
mod references;
