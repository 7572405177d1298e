C     SPDX-License-Identifier: MIT
C     COMMON blocks and continuation lines in fixed form.
      PROGRAM BLOCKS
      REAL X(1000), Y(0:1999)
      INTEGER K(10, 30)
      REAL, ALLOCATABLE :: P(:), Q(:)
      COMMON /MESH/ X, Y
      COMMON K
      ALLOCATE (P(8000),
C     A comment between the lines.
     &          Q(9000)) ! => P | Q
      CALL RANDOM_NUMBER(X)
      CALL RANDOM_NUMBER(Y)
      CALL RANDOM_NUMBER(P)
      CALL RANDOM_NUMBER(Q)
      K = 1
      PRINT *, X(1), Y(1), K(1, 1), P(1), Q(1)
      END
