"""The Fortran RADEX of the spectralradex package, as a radiation engine."""
