! The same calls through mpif.h, the module mpi (USE_MPI) or mpi_f08 (USE_F08). See truth.h for the output.
program bindings
#if defined(USE_F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: turned
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status
#else
#if defined(USE_MPI)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: turned, requests(2), status(MPI_STATUS_SIZE)
#endif
  integer :: rank, size, error, round, next, previous, count
  double precision, asynchronous :: sent(9), received(9)
  logical :: is_done

  call MPI_Init(error); count = __LINE__
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  open (10, file='truth.'//achar(48 + rank))
  call note('MPI_Init', count, 0)
  sent = rank
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, turned, error); call note('MPI_Comm_split', __LINE__, 0)
  next = mod(size - rank, size)
  previous = mod(rank + size - 1, size)
  do round = 1, 40
    call MPI_Irecv(received, 9, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, round, turned, requests(1), error); call note('MPI_Irecv', __LINE__, 0)
    call MPI_Isend(sent, 3, MPI_DOUBLE_PRECISION, next, round, turned, requests(2), error); call note('MPI_Isend', __LINE__, 24)
    write (10, *) 'message', previous, 24
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error); call note('MPI_Waitall', __LINE__, 0)
    call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error); call note('MPI_Waitall', __LINE__, 0)
    call MPI_Testall(0, requests, is_done, MPI_STATUSES_IGNORE, error); call note('MPI_Testall', __LINE__, 0)
    call MPI_Barrier(turned, error); call note('MPI_Barrier', __LINE__, 0)
    if (mod(round, 3) == 0) call MPI_Barrier(turned, error); if (mod(round, 3) == 0) call note('MPI_Barrier', __LINE__, 0)
    call deeper(mod(round, 4))
  end do
  call MPI_Isend(sent, 2, MPI_DOUBLE_PRECISION, next, 0, turned, requests(1), error); call note('MPI_Isend', __LINE__, 16)
  write (10, *) 'message', previous, 16
  call MPI_Recv(received, 9, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 0, turned, status, error); call note('MPI_Recv', __LINE__, 0)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
  if (count /= 2 .or. received(1) /= mod(rank + 1, size)) error stop
  is_done = .false.
  do while (.not. is_done)
    call MPI_Test(requests(1), is_done, MPI_STATUS_IGNORE, error); call note('MPI_Test', __LINE__, 0)
  end do
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 2, MPI_DOUBLE_PRECISION, turned, error); call note('MPI_Allgather', __LINE__, 16)
  call MPI_Finalize(error); call note('MPI_Finalize', __LINE__, 0)

contains

  subroutine note(name, line, bytes)
    character(*), intent(in) :: name
    integer, intent(in) :: line, bytes
    write (10, *) 'call ', name, line, bytes
  end subroutine

  recursive subroutine deeper(depth)
    integer, intent(in) :: depth
    if (depth > 0) call deeper(depth - 1)
    call MPI_Allreduce(sent, received, 4, MPI_DOUBLE_PRECISION, MPI_SUM, turned, error); call note('MPI_Allreduce', __LINE__, 32)
  end subroutine
end program
