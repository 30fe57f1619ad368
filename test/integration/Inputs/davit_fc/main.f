c     Fixed form.
      program main
      use parts
      if (region_in_fortran() .ne. 42 .or.
     &    region_in_c() .ne. 42) error stop
      print '(a)', 'PASS'
      end
