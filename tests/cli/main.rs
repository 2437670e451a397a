//! The program, used as a user would. Fixtures are drawn here and encoded by the `ffmpeg` program.
#![cfg(unix)]

mod bars;
mod batch;
mod color;
mod commands;
mod common;
mod damage;
mod faults;
mod geometry;
mod live;
mod mutation;
mod outputs;
mod parts;
mod reframe;
mod roi;
mod sample;
mod timing;
