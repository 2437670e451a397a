//! The primitives of kernels/warp.cuh, through kernels/ops_warp_test.cu.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

const WARPS: usize = 3;
/// Values from one warp's range to the next.
const STRIDE: usize = 128;
const UNTOUCHED: i32 = -1;

/// `expected(a, b, count, i)` is value i of a warp, for the inputs from that warp's on.
fn check(primitive: i32, is_range: bool, expected: fn(&[i32], &[i32], usize, usize) -> i32) {
    let context = CudaContext::new(0).unwrap();
    let module = context
        .load_module(Ptx::from_src(include_str!("../../kernels/ptx/ops_warp_test.ptx")))
        .unwrap();
    let (kernel, stream) = (module.load_function("warp_test").unwrap(), context.default_stream());
    let mut random = fastrand::Rng::with_seed(1);
    // All warps get the same `a`, so that a block's sum is known to each.
    let a = (0..STRIDE).map(|_| random.i32(0..1000)).collect::<Vec<_>>().repeat(WARPS);
    let b: Vec<_> = a.iter().map(|_| random.i32(0..1000)).collect();
    let inputs = [&a, &b].map(|values| stream.clone_htod(values).unwrap());
    for count in [0, 1, 31, 32, 33, 100] {
        let mut out = stream.clone_htod(&[UNTOUCHED; WARPS * STRIDE]).unwrap();
        let numbers = [primitive, count as i32, STRIDE as i32];
        let mut launch = stream.launch_builder(&kernel);
        launch
            .arg(&numbers[0])
            .arg(&numbers[1])
            .arg(&numbers[2])
            .arg(&inputs[0])
            .arg(&inputs[1])
            .arg(&mut out);
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (32 * WARPS as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: these are the kernel's parameters, and each warp stays within its stride.
        unsafe { launch.launch(config) }.unwrap();
        for (index, found) in stream.clone_dtoh(&out).unwrap().into_iter().enumerate() {
            let (first, i) = (index / STRIDE * STRIDE, index % STRIDE);
            let is_written = i < if is_range { count } else { 32 };
            let expected =
                if is_written { expected(&a[first..], &b[first..], count, i) } else { UNTOUCHED };
            assert_eq!(found, expected, "value {index}, for a count of {count}");
        }
    }
}

macro_rules! primitives {
    ($($name:ident: $primitive:literal, $is_range:literal, $expected:expr;)+) => {$(
        #[test]
        #[ignore = "needs an NVIDIA GPU"]
        fn $name() {
            check($primitive, $is_range, $expected);
        }
    )+};
}

primitives! {
    cuda_lane_id: 0, false, |_, _, _, lane| lane as i32;
    cuda_fill: 1, true, |_, _, _, _| 7;
    cuda_iota: 2, true, |_, _, _, i| 5 + i as i32;
    cuda_copy: 3, true, |a, _, _, i| a[i];
    cuda_unary_transform: 4, true, |a, _, _, i| 3 * a[i];
    cuda_binary_transform: 5, true, |a, b, _, i| a[i] - b[i];
    cuda_reduce_range: 6, false, |a, _, count, _| a[..count].iter().sum();
    cuda_reduce_lanes: 7, false, |a, _, _, lane| a[lane / 8 * 8..][..8].iter().sum();
    cuda_exchange: 8, false, |_, b, _, lane| b[lane ^ 5];
    cuda_read: 9, false, |_, b, _, lane| b[(lane + 31) % 32];
    cuda_block_reduce: 10, false, |a, _, _, _| WARPS as i32 * a[..32].iter().sum::<i32>();
}
