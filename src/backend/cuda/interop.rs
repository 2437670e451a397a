//! Declares a struct or constant once, for Rust and for CUDA C++.

use std::marker::PhantomData;

/// A type with the same layout in Rust and in C.
#[cfg_attr(not(test), allow(dead_code, reason = "only the test writes the header"))]
pub trait CType: Copy {
    /// The C declaration of a field called `name`.
    fn declare(name: &str) -> String;
}

macro_rules! c_scalars {
    ($($rust:ty => $c:literal),+) => {$(
        impl CType for $rust {
            fn declare(name: &str) -> String {
                format!("{} {name}", $c)
            }
        }
    )+};
}

c_scalars!(u8 => "unsigned char", i32 => "int", u32 => "unsigned", i64 => "long long", f32 => "float");

impl<T: CType, const N: usize> CType for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// An address in GPU memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Ptr<T>(pub u64, PhantomData<T>);

impl<T> Ptr<T> {
    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// `count` values further on.
    pub fn add(self, count: usize) -> Self {
        Self::new(self.0 + (count * size_of::<T>()) as u64)
    }
}

impl<T: CType> CType for Ptr<T> {
    fn declare(name: &str) -> String {
        T::declare(&format!("*{name}"))
    }
}

/// Declares constants and `#[repr(C)]` structs, and a test that keeps the C header at `$path`
/// equal to them. Structs marked `: Pod` can be stored in tables. `make ptx` rewrites the header.
macro_rules! shared_with_kernels {
    (
        $path:literal;
        $($(#[doc = $const_doc:literal])* const $const:ident = $value:expr;)*
        ---
        $($(#[doc = $doc:literal])* struct $name:ident $(: $pod:ident)? {
            $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)+
        })+
    ) => {
        $($(#[doc = $const_doc])* #[allow(dead_code, reason = "some serve only the kernels")] pub const $const: usize = $value;)*
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, Default)]
            $(#[derive(bytemuck::$pod, bytemuck::Zeroable)])?
            #[repr(C)]
            pub struct $name {
                $($(#[doc = $field_doc])* pub $field: $type,)+
            }

            impl $crate::backend::cuda::interop::CType for $name {
                fn declare(name: &str) -> String {
                    format!("{} {name}", stringify!($name))
                }
            }

            // SAFETY: the struct is `repr(C)`, and the kernels read it through the same declaration.
            unsafe impl cudarc::driver::DeviceRepr for $name {}
        )+

        #[test]
        fn header_is_current() {
            use $crate::backend::cuda::interop::CType;
            let mut text = format!("// Generated from {} by `make ptx`.\n#pragma once\n\n", file!().replace('\\', "/"));
            $(
                $(text += concat!("//", $const_doc, "\n");)*
                text += &format!("constexpr int {} = {};\n", stringify!($const), $const);
            )*
            $(
                text += concat!("\n", $("//", $doc, "\n",)* "struct ", stringify!($name), " {\n");
                $(
                    $(text += concat!("    //", $field_doc, "\n");)*
                    text += &format!("    {};\n", <$type>::declare(stringify!($field)));
                )+
                text += "};\n";
            )+
            if std::env::var_os("SALIENS_WRITE_HEADERS").is_some() {
                std::fs::write($path, &text).unwrap();
            }
            assert!(std::fs::read_to_string($path).unwrap() == text, "{} is out of date; run `make ptx`", $path);
        }
    };
}

pub(crate) use shared_with_kernels;
