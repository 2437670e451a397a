//! The twins of the routines in `ops::cpu` that take one plain launch each.

use super::launch::{COLOR, FEATURES, POINTWISE, REDUCE, RESAMPLE, samples};
use super::{Gpu, layout};
use crate::Result;
use crate::backend::cuda::interop::Ptr;
use crate::image::Raster;
use crate::ops::Bayer;
use crate::ops::features::{Bell, Carrier, CenterSurround};
use crate::ops::pointwise::{Pointwise, Second};
use crate::ops::random::{KEY_STEPS, MULTIPLIERS, Noise};
use crate::ops::reduce::Reduction;
use crate::ops::resample::{Grid, Pooling};

pub fn ints(pair: [usize; 2]) -> [i32; 2] {
    pair.map(|value| value as i32)
}

impl Gpu {
    pub(in crate::ops) fn pointwise(
        &self,
        job: Pointwise,
        input: Option<&Raster>,
        out: &Raster,
    ) -> Result<()> {
        let (a, [low, high]) = (input.unwrap_or(out), job.range);
        let (second, number, b) = match job.second {
            Second::Number(number) => (layout::NUMBER, number, a),
            Second::Scalar(scalar) => (layout::SCALAR, 0.0, scalar),
            Second::Image(image) => (layout::IMAGE, 0.0, image),
        };
        let job = layout::Pointwise {
            function: job.function as i32,
            second: second as i32,
            number,
            low,
            high,
        };
        self.run(POINTWISE.on_quads("pointwise", samples(out)), &[a, b], &[out], job)
    }

    pub(in crate::ops) fn to_floats(&self, input: &Raster, out: &Raster) -> Result<()> {
        self.run(POINTWISE.on_quads("to_floats", samples(out)), &[input], &[out], ())
    }

    pub(in crate::ops) fn to_bytes(&self, input: &Raster, out: &Raster) -> Result<()> {
        self.run(POINTWISE.on_quads("to_bytes", samples(out)), &[input], &[out], ())
    }

    pub(in crate::ops) fn noise(
        &self,
        Noise { key, draw, range, margin }: Noise,
        out: &Raster,
    ) -> Result<()> {
        let (add, margin) = (margin.is_some().into(), margin.unwrap_or(0) as i32);
        let job = layout::Noise {
            multipliers: MULTIPLIERS,
            key_steps: KEY_STEPS,
            key,
            draw,
            range,
            add,
            margin,
        };
        self.run(POINTWISE.on_quads("noise", out.size), &[], &[out], job)
    }

    pub(in crate::ops) fn reduce(
        &self,
        reduction: Reduction,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        let count = samples(input).area();
        let (name, divisor, sign) = match reduction {
            Reduction::Sum => ("sum", 1.0, 1.0),
            Reduction::Mean => ("sum", count as f32, 1.0),
            Reduction::Min | Reduction::Range => ("extremes", 1.0, -1.0),
            Reduction::Max => ("extremes", 1.0, 1.0),
            Reduction::FindMin => ("find", 1.0, -1.0),
            Reduction::FindMax => ("find", 1.0, 1.0),
        };
        let (finished, partials) = (Ptr::new(self.scratch.at.0), self.scratch.at.add(2));
        // A thread takes 16 samples at a time.
        let blocks = count.div_ceil(16 * layout::THREADS).min(layout::REDUCE_BLOCKS);
        let job = layout::Reduction { partials, finished, divisor, sign };
        self.run(REDUCE.on_blocks(name, [blocks, 1]), &[input], &[out], job)
    }

    pub(in crate::ops) fn luminance(
        &self,
        weights: Option<[f32; 3]>,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        let job = layout::Luminance {
            weighted: weights.is_some().into(),
            weights: weights.unwrap_or_default(),
        };
        self.run(COLOR.on_quads("luminance", out.size), &[input], &[out], job)
    }

    pub(in crate::ops) fn split(&self, input: &Raster, [r, g, b]: [&mut Raster; 3]) -> Result<()> {
        self.run(COLOR.on_quads("split", input.size), &[input], &[r, g, b], ())
    }

    pub(in crate::ops) fn merge(&self, planes: [&Raster; 3], out: &Raster) -> Result<()> {
        self.run(COLOR.on_quads("merge", out.size), &planes, &[out], ())
    }

    pub(in crate::ops) fn opponency(
        &self,
        least_sum: f32,
        [low, high]: [f32; 2],
        input: &Raster,
        [rg, by]: [&mut Raster; 2],
    ) -> Result<()> {
        let job = layout::Opponency { least_sum, low, high };
        self.run(COLOR.on_quads("opponency", input.size), &[input], &[rg, by], job)
    }

    pub(in crate::ops) fn demosaic(
        &self,
        order: Bayer,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        self.run(
            COLOR.on_quads("demosaic", out.size),
            &[input],
            &[out],
            layout::Mosaic { red: ints(order.red()) },
        )
    }

    pub(in crate::ops) fn decimate(
        &self,
        step: [usize; 2],
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        self.run(
            RESAMPLE.on_samples("decimate", out.size),
            &[input],
            &[out],
            layout::Decimation { step: ints(step) },
        )
    }

    pub(in crate::ops) fn pool(&self, job: Pooling, input: &Raster, out: &Raster) -> Result<()> {
        let last = job.span(0, out.size.width - 1, out.size.width, input.size.width);
        let room =
            |slack: usize| layout::POOL_SPAN.saturating_sub(slack + last.len().max(job.window[0]));
        // Runs of whole sectors also start on a quad. Others may start up to 3 samples into one.
        let run = match (room(0) / job.step[0] + 1) / 8 * 8 {
            0 => room(3) / job.step[0] + 1,
            run => run,
        };
        let blocks = [out.size.width.div_ceil(run), out.size.height.div_ceil(layout::THREADS / 32)];
        let launch = RESAMPLE.on_blocks(if job.max { "pool_max" } else { "pool_mean" }, blocks);
        let job = layout::Pooling {
            step: ints(job.step),
            window: ints(job.window),
            to_end: job.to_end.into(),
            run: run as i32,
        };
        self.run(launch, &[input], &[out], job)
    }

    pub(in crate::ops) fn interpolate(
        &self,
        grid: Grid,
        input: &Raster,
        out: &Raster,
    ) -> Result<()> {
        let job = layout::Grid {
            origin: grid.origin,
            step: grid.step,
            zero_outside: grid.zero_outside.into(),
        };
        self.run(RESAMPLE.on_samples("interpolate", samples(out)), &[input], &[out], job)
    }

    pub(in crate::ops) fn center_surround(
        &self,
        job: CenterSurround,
        center: &Raster,
        surround: &Raster,
        out: &Raster,
        off: Option<&mut Raster>,
    ) -> Result<()> {
        let (absolute, border, has_off) =
            (job.absolute.into(), job.border as i32, off.is_some().into());
        let job = layout::CenterSurround { ratio: ints(job.ratio), absolute, border, has_off };
        let outputs = [out, off.as_deref().unwrap_or(out)];
        self.run(FEATURES.on_quads("center_surround", out.size), &[center, surround], &outputs, job)
    }

    pub(in crate::ops) fn attenuate(&self, border: usize, out: &Raster) -> Result<()> {
        self.run(
            FEATURES.on_quads("attenuate", out.size),
            &[],
            &[out],
            layout::Attenuation { border: border as i32 },
        )
    }

    pub(in crate::ops) fn modulate(
        &self,
        carrier: Carrier,
        input: &Raster,
        [re, im]: [&mut Raster; 2],
    ) -> Result<()> {
        let job =
            layout::Carrier { step: carrier.step.map(i32::cast_unsigned), gain: carrier.gain };
        self.run(FEATURES.on_quads("modulate", input.size), &[input], &[re, im], job)
    }

    pub(in crate::ops) fn bell(
        &self,
        Bell { center, falloff, height, decay }: Bell,
        out: &Raster,
    ) -> Result<()> {
        let job = layout::Bell {
            center,
            falloff,
            height,
            adds: decay.is_some().into(),
            decay: decay.unwrap_or(0.0),
        };
        self.run(FEATURES.on_quads("bell", out.size), &[], &[out], job)
    }
}
