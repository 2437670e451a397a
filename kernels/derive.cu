// Orientation and motion. They share a launch: one is bound by arithmetic and the other by memory.
#include "motion.cuh"
#include "orientation.cuh"

extern "C" __global__ void __launch_bounds__(DERIVE_THREADS) derive(Frames frames, Derive launch) {
    const Derived job = entry<Derived>(frames.table, launch.jobs)[blockIdx.x];
    if ((job.stage & launch.stages) == 0) return await_inputs();
    if (job.stage == ORIENTATION) return orientation(frames, job, launch.carriers);
    motion(frames, job, launch.detector);
}
