//! Arrays in and GPU maps out, through DLPack.

use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::metadata::Fixed;
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ExportRequest, ImportRequest, ImportedDlpack, StreamArg};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use saliens::Size;
use saliens::image::{Array, Order, Place, Sample, Stack};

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

fn import(object: &Bound<'_, PyAny>) -> PyResult<ImportedDlpack> {
    let request = ImportRequest::new(object.as_borrowed())?;
    let place = request.device().map_or(Ok(Place::Host), place)?;
    let stream = place.stream().map_err(raise)?.map(Stream);
    request.import(stream.as_ref().map(|stream| stream as _), None)
}

/// A copy that DLPack can describe, of a PIL image or of a byte-swapped or read-only NumPy array.
fn plain_copy<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // The samples of these PIL modes are no levels of gray or RGB.
    let coded = ["1", "P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "RGBX", "RGBa"];
    let mode = object.getattr("mode").map(|mode| mode.to_string()).unwrap_or_default();
    let object = if coded.contains(&mode.as_str()) {
        &object.call_method1("convert", ("RGBA",))?
    } else {
        object
    };
    let array = object.py().import("numpy")?.call_method1("asarray", (object,))?;
    array.call_method1("astype", (array.getattr("dtype")?.call_method1("newbyteorder", ("=",))?,))
}

/// A frame's samples, and what keeps them alive.
pub fn borrow(frame: &Bound<'_, PyAny>, order: Order) -> PyResult<(Array, ImportedDlpack)> {
    let owner = match import(frame) {
        Err(_) if frame.hasattr(intern!(frame.py(), "__array_interface__"))? => {
            import(&plain_copy(frame)?)
        }
        Err(_) if !frame.hasattr("__dlpack__")? => Err(PyTypeError::new_err(format!(
            "a frame is an array or a tensor, not {}",
            frame.get_type().name()?
        ))),
        imported => imported,
    }?;
    let tensor = owner.validate().map_err(malformed)?;
    let DLDataType { code, bits, lanes } = tensor.dtype();
    let sample = match (code, bits, lanes) {
        (DLDataTypeCode::UINT, 8, 1) => Sample::U8,
        (DLDataTypeCode::UINT, 16, 1) => Sample::U16,
        (DLDataTypeCode::FLOAT, 16, 1) => Sample::F16,
        (DLDataTypeCode::FLOAT, 32, 1) => Sample::F32,
        (DLDataTypeCode::FLOAT, 64, 1) => Sample::F64,
        _ => {
            let dtype = frame.getattr("dtype").map_or("another".into(), |own| own.to_string());
            let known = "uint8, uint16, float16, float32 or float64";
            return Err(PyTypeError::new_err(format!("a frame's type is {known}, not {dtype}")));
        }
    };
    let strides = tensor.strides_or_compact().map_err(malformed)?;
    let (shape, strides) = match (tensor.shape(), &*strides) {
        (&[rows, columns], &[y, x]) => ([rows, columns, 1], [y, x, 1]),
        (&[rows, columns, channels @ 1..=4], &[y, x, c]) => ([rows, columns, channels], [y, x, c]),
        (&[channels @ 1..=4, rows, columns], &[c, y, x]) => ([rows, columns, channels], [y, x, c]),
        (shape, _) => {
            return Err(PyValueError::new_err(format!(
                "a frame's shape is [rows, columns], with 1 to 4 channels last or first, not {shape:?}"
            )));
        }
    };
    let [rows, columns, channels] = shape.map(|length| length as usize);
    // CuPy divides negative strides as unsigned bytes, which only multiplying undoes.
    let bytes = sample.bytes() as isize;
    let array = Array {
        address: tensor.data_ptr() as usize + tensor.byte_offset() as usize,
        place: place(tensor.device())?,
        size: Size::new(columns, rows),
        channels,
        strides: strides.map(|stride| (stride as isize).wrapping_mul(bytes) / bytes),
        sample,
        order,
    };
    Ok((array, owner))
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
