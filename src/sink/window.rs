//! The window: canvases go in, and what the user does comes out.

use std::sync::mpsc::{Receiver, Sender, channel};

use minifb::{InputCallback, MouseButton, MouseMode, ScaleMode, WindowOptions};

use crate::image::Plane;
use crate::{Error, Result, Size};

/// A key that was pressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// Letters are in lower case.
    Char(char),
    Escape,
    Tab,
    Home,
    Left,
    Right,
    Up,
    Down,
}

/// What the user did. Places are in pixels of the canvas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Key(Key),
    /// The pointer moved, or left the window.
    Pointer(Option<(f32, f32)>),
    /// The left button went down.
    Press((f32, f32)),
    Release,
    Resize(Size),
    Close,
}

/// A resizable window. It must live on the main thread.
pub struct Window {
    window: minifb::Window,
    keys: Receiver<Key>,
    size: Size,
    pointer: Option<(f32, f32)>,
    pressed: bool,
}

/// Takes keys as they come, since polling would miss one that is pressed and released at once.
struct Keyboard(Sender<Key>);

impl InputCallback for Keyboard {
    /// Characters follow the user's keyboard layout.
    fn add_char(&mut self, code: u32) {
        if let Some(character) = char::from_u32(code).filter(|c| !c.is_control()) {
            self.0.send(Key::Char(character.to_ascii_lowercase())).ok();
        }
    }

    fn set_key_state(&mut self, key: minifb::Key, down: bool) {
        let key = match key {
            _ if !down => return,
            minifb::Key::Escape => Key::Escape,
            minifb::Key::Tab => Key::Tab,
            minifb::Key::Home => Key::Home,
            minifb::Key::Left => Key::Left,
            minifb::Key::Right => Key::Right,
            minifb::Key::Up => Key::Up,
            minifb::Key::Down => Key::Down,
            minifb::Key::F1 => Key::Char('h'),
            _ => return,
        };
        self.0.send(key).ok();
    }
}

/// Whether the environment names a display, as it always does on macOS and Windows.
pub fn has_display() -> bool {
    let named = |variable| std::env::var_os(variable).is_some_and(|name| !name.is_empty());
    cfg!(any(target_os = "macos", windows)) || named("DISPLAY") || named("WAYLAND_DISPLAY")
}

impl Window {
    /// Opens a window whose inside has this size.
    pub fn open(title: &str, size: Size) -> Result<Self> {
        let options =
            WindowOptions { resize: true, scale_mode: ScaleMode::UpperLeft, ..Default::default() };
        let mut window =
            minifb::Window::new(title, size.width, size.height, options).map_err(fault)?;
        window.set_target_fps(0);
        let (sender, keys) = channel();
        window.set_input_callback(Box::new(Keyboard(sender)));
        window.update();
        let pointer = window.get_mouse_pos(MouseMode::Discard);
        Ok(Self { window, keys, size, pointer, pressed: false })
    }

    /// Shows a canvas pixel for pixel, or keeps the last, and reports what the user did meanwhile.
    pub fn update(
        &mut self,
        canvas: Option<&Plane<u32>>,
        mut report: impl FnMut(Event),
    ) -> Result<()> {
        match canvas {
            // The rows' padding falls outside the window.
            Some(canvas) => {
                let (width, height) = (canvas.pitch(), canvas.size().height);
                self.window.update_with_buffer(canvas.padded(), width, height).map_err(fault)?;
            }
            None => self.window.update(),
        }
        if !self.window.is_open() {
            report(Event::Close);
            return Ok(());
        }
        let (width, height) = self.window.get_size();
        let size = Size::new(width, height);
        if size.area() > 0 && std::mem::replace(&mut self.size, size) != size {
            report(Event::Resize(size));
        }
        let pressed = self.window.get_mouse_down(MouseButton::Left);
        let pointer =
            self.window.get_mouse_pos(if pressed { MouseMode::Clamp } else { MouseMode::Discard });
        if std::mem::replace(&mut self.pointer, pointer) != pointer {
            report(Event::Pointer(pointer));
        }
        if std::mem::replace(&mut self.pressed, pressed) != pressed {
            report(pointer.filter(|_| pressed).map_or(Event::Release, Event::Press));
        }
        self.keys.try_iter().map(Event::Key).for_each(report);
        Ok(())
    }
}

fn fault(error: minifb::Error) -> Error {
    let cause = match error {
        _ if !has_display() => "there is no display".into(),
        minifb::Error::WindowCreate(cause) | minifb::Error::UpdateFailed(cause) => cause,
        other => other.to_string(),
    };
    Error::Window(cause)
}
