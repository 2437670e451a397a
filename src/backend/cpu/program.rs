//! The order of the stages on the CPU, and what runs side by side.

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::attention::Attention;
use super::center_surround::Center;
use super::columns::Columns;
use super::combine;
use super::conspicuity::{self, Conspicuity, Inputs, Task};
use super::filter::{Filter, lanes};
use super::normalize::Normalizer;
use super::orientation;
use super::pyramid::{self, Pyramid};
use super::readout::{self, Reader};
use super::reduce::{self, Reducer, Working};
use super::workers::{PerWorker, Timer};
use crate::backend::{Finish, Stage};
use crate::image::{Frame, Plane, Size};
use crate::model::attention::Step;
use crate::model::plan::Plan;
use crate::{Analysis, Channel, Map, Result};

/// A plan, laid out for this CPU.
pub struct Program {
    pub level: Level,
    pub plan: Arc<Plan>,
    /// For each level.
    pub columns: Vec<Columns>,
    pub halve: Vec<Filter>,
    pub border_gains: Vec<orientation::Gains>,
    /// For each level, one row: 1 where a column has another to its right.
    pub has_next: Vec<Plane>,
    pub centers: Vec<Center>,
    /// For each group, the prior's masks.
    pub masks: Vec<Vec<Plane>>,
    pub normalizer: Normalizer,
    pub smooth: Option<Filter>,
    reader: Option<Reader>,
    all_maps: bool,
}

impl Program {
    pub fn new(level: Level, plan: Arc<Plan>, all_maps: bool) -> Self {
        let columns = Columns::of_levels(&plan, lanes(level));
        let (map, grid) = (columns[plan.map_level], Columns::plain(plan.grid.width));
        let masks = plan.groups.iter().map(|group| {
            let masks = plan.prior.iter().flat_map(|prior| prior.masks(group.channel));
            masks.map(|mask| map.plane(plan.map.height, |x, y| mask.at(x, y))).collect()
        });
        let halve = plan.halve.iter().zip(columns.array_windows());
        Self {
            level,
            halve: halve.map(|(taps, &[from, to])| Filter::new(level, taps, from, to)).collect(),
            border_gains: plan
                .border_gains
                .iter()
                .zip(&columns)
                .map(|(gains, &columns)| orientation::Gains::new(gains, columns))
                .collect(),
            has_next: columns
                .iter()
                .map(|columns| columns.plane(1, |x, _| f32::from(x + 1 < columns.width)))
                .collect(),
            centers: plan
                .centers
                .iter()
                .map(|center| Center::new(level, center, &plan.levels, &columns))
                .collect(),
            masks: masks.collect(),
            normalizer: Normalizer::new(level, &plan.normalization, map),
            smooth: plan.smooth.as_ref().map(|taps| Filter::new(level, taps, map, grid)),
            reader: plan.readout.as_ref().map(|readout| Reader::new(level, readout, columns[0])),
            columns,
            plan,
            all_maps,
        }
    }

    /// The size of a plane that holds a feature or conspicuity map.
    pub fn map(&self) -> Size {
        Size::new(self.columns[self.plan.map_level].room(), self.plan.map.height)
    }
}

/// The threads' scratch memory and clock.
pub struct Workers {
    pub reduce: PerWorker<reduce::Scratch>,
    groups: PerWorker<conspicuity::Scratch>,
    pub timer: Timer,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self {
            reduce: PerWorker::new(threads),
            groups: PerWorker::new(threads),
            timer: Timer::default(),
        }
    }
}

/// A frame's working picture and luminance pyramid, which the next frame needs too.
#[derive(Default)]
struct Picture {
    working: Working,
    upper: Vec<Plane>,
    /// The level of the cut test, from left to right.
    coarse: Plane,
}

impl Picture {
    fn luminance(&self) -> Pyramid<'_> {
        Pyramid { base: &self.working.planes[0], upper: &self.upper }
    }
}

/// A frame's maps.
#[derive(Default)]
struct Maps {
    groups: Vec<Conspicuity>,
    /// In the order of [`Map::ALL`].
    maps: [Plane; Map::ALL.len()],
    leading: Plane<u8>,
    readout: readout::Scratch,
    cut: bool,
    stands_out: bool,
}

/// The frames in flight, and what is carried to the next ones.
pub struct Sequence {
    pub program: Program,
    /// The frame before the batch, and then the batch.
    pictures: Vec<Picture>,
    frames: Vec<Maps>,
    attention: Attention,
    /// The last frame's place in its batch.
    last: usize,
}

impl Sequence {
    pub fn new(program: Program) -> Self {
        Self {
            program,
            pictures: Vec::new(),
            frames: Vec::new(),
            attention: Attention::default(),
            last: 0,
        }
    }

    /// Changes the program, and keeps the memory that suits any.
    pub fn load(&mut self, program: Program) {
        self.frames.iter_mut().for_each(|maps| maps.readout = readout::Scratch::default());
        self.program = program;
    }

    /// Runs every stage before attention, on all frames side by side.
    pub fn saliency(
        &mut self,
        workers: &Workers,
        reducer: &Reducer,
        frames: &[Frame],
        steps: &[Step],
    ) -> Result<()> {
        let (count, program) = (frames.len(), &self.program);
        self.pictures.resize_with(self.pictures.len().max(count + 1), Picture::default);
        self.frames.resize_with(self.frames.len().max(count), Maps::default);
        self.pictures[1..].par_iter_mut().zip(frames).try_for_each(
            |(picture, frame)| -> Result<()> {
                let (stored, Picture { working, upper, coarse }) =
                    (reduce::stored(frame)?, picture);
                workers.timer.time(Stage::Reduce, || {
                    reducer.reduce(&stored, program.plan.opponents, &workers.reduce, working)
                });
                let between = &mut workers.groups.get().normalize.between;
                workers.timer.time(Stage::Pyramid, || {
                    pyramid::build(&program.halve, &working.planes[0], between, upper)
                });
                if let Some(test) = program.plan.cut_test {
                    let luminance = Pyramid { base: &working.planes[0], upper };
                    program.columns[test.level].straighten(luminance.level(test.level), coarse);
                }
                Ok(())
            },
        )?;
        let (pairs, prior) =
            (self.pictures.par_windows(2), program.plan.prior.as_ref().map(|prior| &prior.factors));
        self.frames.par_iter_mut().zip(pairs).zip(steps).for_each(|((maps, pair), step)| {
            let (now, before) = (pair[1].luminance(), pair[usize::from(step.first)].luminance());
            let inputs = Inputs { now, before, opponents: &pair[1].working.planes[1..] };
            // The readout sees the channels without the prior.
            let early = prior.filter(|_| program.reader.is_none());
            let is_cut = |test| pyramid::is_cut(&test, &pair[1].coarse, &pair[0].coarse);
            maps.cut = !step.first && program.plan.cut_test.is_some_and(is_cut);
            maps.compute(program, workers, inputs, step.first, early);
            maps.read_out(program, &workers.timer, &pair[1].working, prior);
        });
        self.pictures.swap(0, count);
        self.last = count - 1;
        Ok(())
    }

    /// Runs attention over the frames in order.
    pub fn attend(
        &mut self,
        workers: &Workers,
        steps: &[Step],
        analyses: &mut [Analysis],
        finish: Finish,
    ) {
        let Program { plan, all_maps, .. } = &self.program;
        for ((frame, step), analysis) in self.frames.iter_mut().zip(steps).zip(analyses) {
            let step = Step { first: step.first || frame.cut, ..*step };
            let [saliency, still @ .., _, _, _, _, _] = &frame.maps;
            // A readout has no ghosts, and its result must not depend on which channels are asked for.
            let saliency = (saliency, if plan.readout.is_some() { &[][..] } else { &still[..] });
            let attend =
                || self.attention.attend(&plan.attention, step, saliency, frame.stands_out);
            let winner = workers.timer.time(Stage::Attention, attend);
            if *all_maps {
                frame.take_state(&self.attention);
            }
            let wanted = if *all_maps { Map::ALL.len() } else { 1 };
            analysis.maps[..wanted].clone_from_slice(&frame.maps[..wanted]);
            analysis.leading.clone_from(&frame.leading);
            analysis.cut = frame.cut;
            finish(analysis, winner);
        }
    }

    /// The maps of the last frame.
    pub fn last_maps(&self) -> &[Plane] {
        &self.frames[self.last].maps
    }
}

impl Maps {
    fn compute(
        &mut self,
        program: &Program,
        workers: &Workers,
        inputs: Inputs,
        first: bool,
        prior: Option<&Plane>,
    ) {
        let (plan, timer) = (&program.plan, &workers.timer);
        // Without a frame to compare with, flicker and motion are 0.
        let still = first || self.cut;
        let counts = |channel: Channel| !(still && channel.is_temporal());
        self.groups.resize_with(plan.groups.len(), Conspicuity::default);
        self.groups.par_iter_mut().zip(&plan.groups).zip(&program.masks).with_max_len(1).for_each(
            |((out, group), masks)| {
                if counts(group.channel) {
                    Task { program, timer, group, masks, inputs }
                        .run(&mut workers.groups.get(), out);
                }
            },
        );
        let counted =
            || self.groups.iter().zip(&plan.groups).filter(|(_, group)| counts(group.channel));
        self.stands_out = counted().fold(0.0, |peak, (out, _)| out.peak.max(peak)) > plan.threshold;
        let [saliency, channels @ .., _, _, _] = &mut self.maps;
        timer.time(Stage::Combine, || {
            for (channel, out) in Channel::ALL.into_iter().zip(&mut *channels) {
                let groups =
                    counted().filter(|(_, group)| group.channel == channel).map(|(out, _)| out);
                combine::channel(program, channel, groups, prior, &mut workers.groups.get(), out);
            }
            if program.reader.is_none() {
                combine::sum(program.level, channels, saliency, &mut self.leading);
            }
        });
    }

    fn read_out(
        &mut self,
        program: &Program,
        timer: &Timer,
        working: &Working,
        prior: Option<&Plane>,
    ) {
        let Some((reader, readout)) = program.reader.as_ref().zip(program.plan.readout.as_ref())
        else {
            return;
        };
        let [saliency, channels @ .., _, _, _] = &mut self.maps;
        let planes = (&working.planes[..], &channels[Channel::Flicker as usize..]);
        let read = || reader.read(readout, planes, prior, &mut self.readout, saliency);
        self.stands_out = timer.time(Stage::Readout, read) > program.plan.threshold;
        channels.iter_mut().for_each(|channel| combine::apply_prior(prior, channel));
    }

    fn take_state(&mut self, attention: &Attention) {
        let [.., inhibition, inertia, priority] = &mut self.maps;
        attention.scaled(inhibition, inertia);
        priority.clone_from(&attention.priority);
    }
}
