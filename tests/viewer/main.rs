//! Attention's options, the compositor, the window and the camera.
//! `run.sh`, beside this file, runs the last two.

#[cfg(feature = "cli")]
mod attention;
#[cfg(all(feature = "cli", feature = "camera", target_os = "linux"))]
mod camera;
#[cfg(feature = "video")]
mod compositor;
#[cfg(feature = "cli")]
#[allow(dead_code, reason = "features and platforms leave some of it unused")]
mod process;
#[cfg(all(feature = "cli", feature = "window", target_os = "linux"))]
mod window;
