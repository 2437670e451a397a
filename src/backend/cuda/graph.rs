//! A lone frame's launches as a CUDA graph: the host could not make them one by one as fast as they run.
//!
//! It is built node by node, since capturing a stream would fail other threads' calls on the context.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUgraphDependencyType::CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
use cudarc::driver::{CudaFunction, CudaStream, LaunchConfig};

use crate::Result;

/// A chain of kernels.
pub struct Graph {
    graph: sys::CUgraph,
    /// Null until the first launch.
    executable: sys::CUgraphExec,
    nodes: Vec<sys::CUgraphNode>,
    /// The node that [`Graph::kernel`] comes to next.
    next: usize,
    /// Each kernel starts while the one before it runs.
    overlap: bool,
}

// SAFETY: the driver lets any one thread at a time use a graph, and every use takes `&mut self`.
unsafe impl Send for Graph {}

impl Graph {
    pub fn new(overlap: bool) -> Result<Self> {
        let mut graph = null_mut();
        // SAFETY: the call only writes the handle.
        unsafe { sys::cuGraphCreate(&mut graph, 0) }.result()?;
        Ok(Self { graph, executable: null_mut(), nodes: Vec::new(), next: 0, overlap })
    }

    /// Adds the next kernel or, from the second launch on, renews it if it has `changed`.
    ///
    /// # Safety
    ///
    /// As for [`super::launch::Kernels::launch`]. Every launch must have the same kernels.
    pub unsafe fn kernel(
        &mut self,
        function: &CudaFunction,
        config: LaunchConfig,
        arguments: &mut [*mut c_void],
        changed: bool,
    ) -> Result<()> {
        let LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = config;
        let kernel = sys::CUDA_KERNEL_NODE_PARAMS {
            func: function.cu_function(),
            gridDimX: grid_dim.0,
            gridDimY: grid_dim.1,
            gridDimZ: grid_dim.2,
            blockDimX: block_dim.0,
            blockDimY: block_dim.1,
            blockDimZ: block_dim.2,
            sharedMemBytes: shared_mem_bytes,
            kernelParams: arguments.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        match self.nodes.get(self.next) {
            // SAFETY: the caller vouches for the kernel.
            None => unsafe { self.append(&kernel) }?,
            Some(&node) if changed => {
                // SAFETY: as above, and the node is this graph's.
                unsafe { sys::cuGraphExecKernelNodeSetParams_v2(self.executable, node, &kernel) }
                    .result()?
            }
            Some(_) => {}
        }
        self.next += 1;
        Ok(())
    }

    /// # Safety
    ///
    /// `kernel` must have its function's arguments.
    unsafe fn append(&mut self, kernel: &sys::CUDA_KERNEL_NODE_PARAMS) -> Result<()> {
        let (mut node, last) = (null_mut(), self.nodes.last().copied());
        let awaited = last.filter(|_| !self.overlap);
        let awaited = awaited.as_slice();
        // SAFETY: the caller vouches for the kernel, and the other node is this graph's.
        unsafe {
            sys::cuGraphAddKernelNode_v2(
                &mut node,
                self.graph,
                awaited.as_ptr(),
                awaited.len(),
                kernel,
            )
        }
        .result()?;
        self.nodes.push(node);
        let Some(last) = last.filter(|_| self.overlap) else { return Ok(()) };
        let edge = sys::CUgraphEdgeData {
            from_port: sys::CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC as u8,
            to_port: 0,
            type_: CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
            reserved: [0; 5],
        };
        // SAFETY: both nodes are this graph's, and a driver that overlaps has this call.
        Ok(unsafe { sys::cuGraphAddDependencies_v2(self.graph, &last, &node, &edge, 1) }
            .result()?)
    }

    /// # Safety
    ///
    /// What the kernels' arguments point to must stay until the stream has finished.
    pub unsafe fn launch(&mut self, stream: &CudaStream) -> Result<()> {
        self.next = 0;
        // SAFETY: the handles are this graph's, and the caller vouches for the memory.
        unsafe {
            if self.executable.is_null() {
                sys::cuGraphInstantiateWithFlags(&mut self.executable, self.graph, 0).result()?;
            }
            Ok(sys::cuGraphLaunch(self.executable, stream.cu_stream()).result()?)
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handles are not used again, and the driver lets a running launch end.
        unsafe {
            if !self.executable.is_null() {
                sys::cuGraphExecDestroy(self.executable);
            }
            sys::cuGraphDestroy(self.graph);
        }
    }
}
