//! Tells wrong units from gaze that merely strays.

use super::clock::ROUNDING;
use super::gaze::{Gaze, Look};
use super::{Sample, TimeUnit};
use crate::source::{Info, Kind};
use crate::{Error, Result};

impl Sample {
    /// Refuses a file whose rows mostly miss the picture or this span of time, or huddle in a corner of it.
    pub(super) fn check_units(
        &self,
        gaze: &Gaze,
        info: &Info,
        [start, end]: [f64; 2],
    ) -> Result<()> {
        for (table, looks) in gaze.files().filter(|_| !self.allow_misses) {
            let seen = || looks.iter().filter(|look| !look.is_blink());
            let rows = seen().count();
            let count = |test: &dyn Fn(&Look) -> bool| seen().filter(|look| test(look)).count();
            let off = count(&|look| !look.is_on_picture());
            let late = count(&|look| !(start..end).contains(&(look.time + ROUNDING)));
            let sides = [info.picture.width as f32, info.picture.height as f32];
            let cornered = count(&|look| {
                let y = if self.format.flip_y { 1.0 - look.place[1] } else { look.place[1] };
                (look.place[0] * sides[0]).abs().max((y * sides[1]).abs()) < 1.0
            });
            let scaled = matches!(self.format.unit, TimeUnit::Ms | TimeUnit::Us | TimeUnit::Ns);
            let at_once = || count(&|look| look.time < start + (end - start) / 500.0) == rows;
            let space = "check --normalized and --rect";
            let time = "check --time-unit and --time-offset";
            let cause = if 2 * off > rows {
                format!("{off} of {rows} rows miss the {} picture; {space}", info.picture)
            } else if 2 * late > rows {
                format!(
                    "{late} of {rows} rows miss the video's time, {start:.3} to {end:.3}; {time}"
                )
            } else if rows > 2 && 10 * cornered > 9 * rows && sides[0].min(sides[1]) > 8.0 {
                format!("{cornered} of {rows} rows fall on one corner pixel; {space}")
            } else if rows > 2 && scaled && info.kind != Kind::Still && end.is_finite() && at_once()
            {
                format!("all {rows} rows fall in the video's first instant; {time}")
            } else {
                continue;
            };
            let cause = format!("the units are probably wrong: {cause}, or pass --allow-misses");
            return Err(Error::input(&table.name, cause));
        }
        Ok(())
    }
}
