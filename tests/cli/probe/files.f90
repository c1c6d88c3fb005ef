program files
  implicit none
  real(8) :: field(250000) = 1
  integer :: step
  do step = 1, 4
    call write_field(field, step == 1)
  end do
  call write_text(field)
end program

subroutine write_field(field, is_first)
  real(8) :: field(250000)
  logical :: is_first
  open(10, file="field", form="unformatted", position=merge("rewind", "append", is_first))
  write(10) field
  close(10)
end subroutine

subroutine write_text(field)
  real(8) :: field(250000)
  open(11, file="text")
  write(11, "(f12.4)") field(1:20000)
  close(11)
end subroutine
