/* The macros that describe types have the x86-64 host's values on a GPU, as the types do. */
#pragma once

#undef __BIGGEST_ALIGNMENT__
#define __BIGGEST_ALIGNMENT__ 16
#undef __GCC_CONSTRUCTIVE_SIZE
#define __GCC_CONSTRUCTIVE_SIZE 64
#undef __GCC_DESTRUCTIVE_SIZE
#define __GCC_DESTRUCTIVE_SIZE 64

#undef __SIZEOF_LONG_DOUBLE__
#define __SIZEOF_LONG_DOUBLE__ 16
#undef __LDBL_DECIMAL_DIG__
#define __LDBL_DECIMAL_DIG__ 21
#undef __LDBL_DENORM_MIN__
#define __LDBL_DENORM_MIN__ 3.64519953188247460253e-4951L
#undef __LDBL_DIG__
#define __LDBL_DIG__ 18
#undef __LDBL_EPSILON__
#define __LDBL_EPSILON__ 1.08420217248550443401e-19L
#undef __LDBL_MANT_DIG__
#define __LDBL_MANT_DIG__ 64
#undef __LDBL_MAX_10_EXP__
#define __LDBL_MAX_10_EXP__ 4932
#undef __LDBL_MAX_EXP__
#define __LDBL_MAX_EXP__ 16384
#undef __LDBL_MAX__
#define __LDBL_MAX__ 1.18973149535723176502e+4932L
#undef __LDBL_MIN_10_EXP__
#define __LDBL_MIN_10_EXP__ (-4931)
#undef __LDBL_MIN_EXP__
#define __LDBL_MIN_EXP__ (-16381)
#undef __LDBL_MIN__
#define __LDBL_MIN__ 3.36210314311209350626e-4932L
#undef __LDBL_NORM_MAX__
#define __LDBL_NORM_MAX__ 1.18973149535723176502e+4932L
