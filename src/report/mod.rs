//! Results in the forms that people and programs read.

mod configs;
pub mod extent;
pub mod github;
mod graph;
pub mod html;
pub mod junit;
pub mod summary;
pub mod terminal;
