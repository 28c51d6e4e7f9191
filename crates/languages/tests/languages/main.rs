mod go;
mod javascript;
mod php;
mod project;
mod python;
mod records;
mod ruby;
mod rust;
