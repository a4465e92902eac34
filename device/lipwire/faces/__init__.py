"""MediaPipe's pretrained face networks under LiteRT. The build puts their files in `weights/`."""
