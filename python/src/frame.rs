//! From a Python object to the samples of a frame.

use dlpark::python::ImportedDlpack;
use numpy::PyUntypedArray;
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use saliens::Size;
use saliens::image::{Array, Order, Place, Sample};

use crate::dlpack;

/// What keeps a frame's samples alive.
#[expect(dead_code, reason = "it is only held")]
pub enum Owner<'py> {
    NumPy(Bound<'py, PyUntypedArray>),
    Tensor(ImportedDlpack),
}

/// An array of any library, before its axes have a meaning.
pub struct Samples<'a> {
    pub address: usize,
    pub place: Place,
    pub sample: Sample,
    pub shape: &'a [usize],
    /// In bytes.
    pub strides: &'a [isize],
}

impl Samples<'_> {
    pub fn array(&self, order: Order) -> PyResult<Array> {
        let Self { address, place, sample, .. } = *self;
        let (rows, columns, channels, strides) = match (self.shape, self.strides) {
            (&[rows, columns], &[y, x]) => (rows, columns, 1, [y, x, 0]),
            (&[rows, columns, channels @ 1..=4], &[y, x, c])
            | (&[channels @ 1..=4, rows, columns], &[c, y, x]) => {
                (rows, columns, channels, [y, x, c])
            }
            (shape, _) => {
                return Err(PyValueError::new_err(format!(
                    "a frame's shape is [rows, columns], with 1 to 4 channels last or first, not {shape:?}"
                )));
            }
        };
        let [y, x, c] = strides.map(|stride| stride / sample.bytes() as isize);
        let (size, strides) = (Size::new(columns, rows), [y, x, if channels == 1 { 1 } else { c }]);
        Ok(Array { address, place, size, channels, strides, sample, order })
    }
}

/// A frame's samples, and what keeps them alive.
pub fn borrow<'py>(frame: &Bound<'py, PyAny>, order: Order) -> PyResult<(Array, Owner<'py>)> {
    // NumPy's arrays have DLPack too, but reading their fields takes a fraction of its time.
    let array = if let Ok(array) = frame.cast::<PyUntypedArray>() {
        array.clone()
    } else if frame.hasattr(pyo3::intern!(frame.py(), "__dlpack__"))? {
        return dlpack::borrow(frame, order).map(|(array, tensor)| (array, Owner::Tensor(tensor)));
    } else if frame.hasattr("__array_interface__")? {
        from_image(frame)?
    } else {
        let class = frame.get_type().name()?;
        return Err(PyTypeError::new_err(format!("a frame is an array or a tensor, not {class}")));
    };
    let dtype = array.dtype();
    let sample = match (dtype.kind(), dtype.itemsize()) {
        (b'u', 1) => Sample::U8,
        (b'u', 2) => Sample::U16,
        (b'f', 2) => Sample::F16,
        (b'f', 4) => Sample::F32,
        (b'f', 8) => Sample::F64,
        _ => return Err(unknown_type(&array)),
    };
    // SAFETY: the array is alive, and attached to this thread.
    let address = unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data } as usize;
    let (shape, strides) = (array.shape(), array.strides());
    let offsets = strides.iter().fold(address, |bits, &stride| bits | stride as usize);
    if dtype.is_native_byteorder() == Some(false) || !offsets.is_multiple_of(sample.bytes()) {
        let native = dtype.call_method1("newbyteorder", ("=",))?;
        return borrow(&array.call_method1("astype", (native,))?, order);
    }
    let samples = Samples { address, place: Place::Host, sample, shape, strides };
    Ok((samples.array(order)?, Owner::NumPy(array)))
}

/// A PIL image, or the like, as an array.
fn from_image<'py>(image: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    // The samples of these PIL modes are no levels of gray or RGB.
    let coded = ["1", "P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "RGBX", "RGBa"];
    let mode = image.getattr("mode").map(|mode| mode.to_string()).unwrap_or_default();
    let image = if coded.contains(&mode.as_str()) {
        &image.call_method1("convert", ("RGBA",))?
    } else {
        image
    };
    Ok(image.py().import("numpy")?.call_method1("asarray", (image,))?.cast_into()?)
}

pub fn unknown_type(frame: &Bound<'_, PyAny>) -> PyErr {
    let dtype = frame.getattr("dtype").map_or("another".into(), |own| own.to_string());
    let known = "uint8, uint16, float16, float32 or float64";
    PyTypeError::new_err(format!("a frame's type is {known}, not {dtype}"))
}
