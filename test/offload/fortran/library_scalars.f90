! The intrinsics of numbers and strings give what Flang's runtime gives on the host.
! BUILD: %fc -O2 -cpp %s -o %exe
! DEVICES: hsa-sim || real-gpu
#include "Inputs/results.inc"

module cases
  use results
  implicit none
contains
  subroutine reals(list, one, x)
    !$omp declare target
    use ieee_arithmetic
    type(result_list) :: list
    integer :: one
    real :: x
    real(8) :: d

    d = x
    KEEP(([mod(x, 2.0), modulo(x, -2.0), fraction(x), scale(x, 3 * one), spacing(x), rrspacing(x)]))
    KEEP(([mod(d, 2d0), modulo(d, 2d0), fraction(d), set_exponent(d, one), spacing(d)]))
    KEEP(([exponent(x), exponent(d), nint(x), floor(d), (2 * one)**(3 * one)]))
    KEEP(([nearest(x, 1.0) - x, x**(-3 * one), x**int(one, 8), erfc_scaled(x), ieee_rint(x)]))
    KEEP(erfc_scaled(d))
    KEEP(merge(1, 0, [ieee_is_nan(sqrt(x)), ieee_is_finite(1 / d), ieee_is_negative(x)]))
  end subroutine

  subroutine complexes(list, one)
    !$omp declare target
    type(result_list) :: list
    integer :: one
    complex :: c, cs(9)
    complex(8) :: z, zs(12), sheet(2, 2)

    c = cmplx(0.75, -one)
    z = c
    cs = [c / (c + 2), c**(-3 * one), c**int(5 * one, 8), c**c, sqrt(c), exp(c), log(c), sin(c), acos(c)]
    zs = [z / (z + 2), z**(-3 * one), z**z, cos(z), tan(z), sinh(z), cosh(z), tanh(z), asin(z), &
          atan(z), asinh(z), acosh(z) + atanh(z)]
    sheet = reshape(zs(:4), [2, 2])
    KEEP(([cs%re, cs%im, abs(c)]))
    KEEP(([zs%re, zs%im, abs(z), aimag(sum(sheet, one)), norm2(zs%re), maxval(sheet%re, one)]))
  end subroutine

  subroutine strings(list, one)
    !$omp declare target
    type(result_list) :: list
    integer :: one, i
    character(7) :: words(3)
    character(:), allocatable :: text

    words = [character(7) :: '  pear', 'apple', 'fig fig']
    text = trim(words(one)) // repeat('ab', one + 1) // adjustl(words(one)) // adjustr(words(2))
    text = text(2:) // maxval(words)
    words(2:) = words(:2)(2:4 * one)
    text = text // words(2) // words(3)
    KEEP(([(ichar(text(i:i)), i = 1, len(text))]))
    KEEP(([index(text, 'pear', one > 0), scan(text, 'gf'), verify(text, ' p', .true.)]))
    KEEP(([len_trim(words), minloc(words), findloc(words, 'ppl'), merge(1, 0, words < 'pa')]))
  end subroutine

  subroutine compute(list, one)
    !$omp declare target
    type(result_list) :: list
    integer :: one, i
    real :: samples(4)

    samples = [-5.25, 0.0, 0.3, 40.5]
    do i = 1, 4 * one
      call reals(list, one, samples(i))
    end do
    call complexes(list, one)
    call strings(list, one)
  end subroutine
end module

#include "Inputs/compare_cases.inc"
