//! Plain `saliens` without a display: the demo scene as an annotated video, and a summary.

use std::fmt::Write;
use std::sync::Mutex;

use anyhow::Result;
use saliens::Target;
use saliens::pipeline::{Analyze, Outputs, Task};
use saliens::source::Input;
use saliens::view::Layout;

use super::{Shared, analyze, console};

const VIDEO: &str = "saliens-demo.mp4";
/// The fewest frames of a stay that the summary lists.
const SHORTEST_STAY: usize = 4;

pub fn run(shared: &Shared) -> Result<()> {
    let job = Analyze { layout: Layout::Dashboard, ..analyze::job(shared)? };
    let outputs = Outputs { render: Some(VIDEO.into()), ..Outputs::default() };
    let attended = Mutex::new(Vec::<(f64, Target)>::new());
    analyze::run_job(&job, &[Task { input: Input::Demo, outputs, folder: None }], |record| {
        let first = record.analysis.targets.first().map(|target| (record.analysis.time, *target));
        attended.lock().into_iter().for_each(|mut attended| attended.extend(first));
    })?;
    let attended = attended.into_inner()?;
    let stays = attended.chunk_by(|(_, a), (_, b)| b.region.contains(a.x as usize, a.y as usize));
    let mut summary =
        String::from("Where attention went in the demo scene:\n\n  time      x     y  drawn by\n");
    for stay in stays.filter(|stay| stay.len() >= SHORTEST_STAY) {
        let (time, Target { x, y, channel, .. }) = (stay[0].0, stay[stay.len() / 2].1);
        writeln!(summary, "  {time:.1} s {x:5.0} {y:5.0}  {channel}")?;
    }
    writeln!(summary, "\nThe annotated video is {}", std::path::absolute(VIDEO)?.display())?;
    writeln!(summary, "Next: saliens analyze VIDEO --render out.mp4 --targets targets.csv")?;
    console::print(&summary)
}
