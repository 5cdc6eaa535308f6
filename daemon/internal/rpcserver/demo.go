package rpcserver

func (s *Server) serveDemo() {}
