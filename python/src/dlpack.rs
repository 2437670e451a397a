//! Tensors in and GPU maps out, through DLPack.

use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::metadata::Fixed;
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ExportRequest, ImportRequest, ImportedDlpack, StreamArg};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;
use saliens::image::{Array, Order, Place, Sample, Stack};

use crate::frame::{Samples, unknown_type};
use crate::raise;

/// A `CUstream`, which the producer makes wait for its own work.
struct Stream(usize);

// SAFETY: it is the stream of the array's place, which lives on and which `Array::hold` waits for.
unsafe impl DlpackStream for Stream {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        Ok(stream::cuda(self.0 as _))
    }
}

fn place(device: DLDevice) -> PyResult<Place> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(Place::Host),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => {
            Ok(Place::Cuda(device.device_id as usize))
        }
        _ => Err(PyValueError::new_err("the frame is neither on the CPU nor on an NVIDIA GPU")),
    }
}

/// A tensor's samples, and what keeps them alive.
pub fn borrow(frame: &Bound<'_, PyAny>, order: Order) -> PyResult<(Array, ImportedDlpack)> {
    let request = ImportRequest::new(frame.as_borrowed())?;
    let stream = request.device().map_or(Ok(Place::Host), place)?.stream().map_err(raise)?;
    let owner = request.import(stream.map(Stream).as_ref().map(|stream| stream as _), None)?;
    let tensor = owner.validate().map_err(malformed)?;
    let DLDataType { code, bits, lanes } = tensor.dtype();
    let sample = match (code, bits, lanes) {
        (DLDataTypeCode::UINT, 8, 1) => Sample::U8,
        (DLDataTypeCode::UINT, 16, 1) => Sample::U16,
        (DLDataTypeCode::FLOAT, 16, 1) => Sample::F16,
        (DLDataTypeCode::FLOAT, 32, 1) => Sample::F32,
        (DLDataTypeCode::FLOAT, 64, 1) => Sample::F64,
        _ => return Err(unknown_type(frame)),
    };
    let shape: Vec<_> = tensor.shape().iter().map(|&length| length as usize).collect();
    // CuPy divides negative strides as unsigned bytes, which a wrapping product undoes.
    let in_bytes = |&stride: &i64| (stride as isize).wrapping_mul(sample.bytes() as isize);
    let strides = tensor.strides_or_compact().map_err(malformed)?;
    let samples = Samples {
        address: tensor.data_ptr() as usize + tensor.byte_offset() as usize,
        place: place(tensor.device())?,
        sample,
        shape: &shape,
        strides: &strides.iter().map(in_bytes).collect::<Vec<_>>(),
    };
    Ok((samples.array(order)?, owner))
}

fn malformed(error: impl std::fmt::Display) -> PyErr {
    PyBufferError::new_err(error.to_string())
}

/// A float32 map in GPU memory, for `torch.from_dlpack` or `cupy.from_dlpack`.
///
/// It is complete, and may be used on any stream.
#[pyclass(frozen, module = "saliens")]
pub struct DeviceMap {
    pub stack: Arc<Stack>,
    pub address: usize,
}

impl DeviceMap {
    fn device(&self) -> DLDevice {
        DLDevice::cuda(self.stack.gpu() as i32)
    }

    fn tensor<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let (rows, columns) = self.shape();
        let layout = Fixed::new([rows, columns], [columns, 1]).prepare_as::<M>();
        let mut tensor = layout.map_err(malformed)?.initialize(self.stack.clone());
        tensor.set_data(self.address as _).set_device(self.device());
        tensor.set_dtype(DLDataType::of::<f32>());
        // SAFETY: the map has this layout, and the tensor keeps its stack alive.
        Ok(unsafe { tensor.finish() })
    }
}

#[pymethods]
impl DeviceMap {
    /// Rows and columns.
    #[getter]
    fn shape(&self) -> (i64, i64) {
        (self.stack.size().height as i64, self.stack.size().width as i64)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        (DLDeviceType::CUDA.0, self.device().device_id)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let (device, flags) = (self.device(), DlpackFlags::empty());
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        request.export_zero_copy(py, device, flags, || self.tensor(), || self.tensor())
    }

    fn __repr__(&self) -> String {
        format!("<DeviceMap {:?} on GPU {}>", self.shape(), self.stack.gpu())
    }
}
