package httpapi

import "github.com/labstack/echo/v4"

// refuseLoops marks a request as having been here, and refuses one that has been
// before. It comes ahead of the gate and of any queue, because the server's call
// to itself may have the wrong key, or wait for the very turn that made it.
func (s *Server) refuseLoops(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		marked, err := s.mark.AddTo(c.Request().Header)
		if err != nil {
			return err
		}
		c.Request().Header = marked // ServeHTTP has copied the request, so its caller sees no change.
		return next(c)
	}
}
