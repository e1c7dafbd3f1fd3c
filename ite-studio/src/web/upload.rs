//! Receiving a form with files.

use axum::body::Body;
use axum::extract::{FromRequest, Multipart};
use tokio::io::AsyncWriteExt;
use tokio_stream::StreamExt;

use super::{Outcome, Problem, Request, Upload};

const MAX_PARTS: usize = 1000;
/// The bytes of a part that is no log.
const MAX_FIELD: usize = 16 << 10;
/// Enough bytes to hold the first boundary.
const START: usize = 1024;

/// multer 3.1 looks for the first boundary, polls once more, and gives up if the body has ended. So a
/// short body that arrives just then would count as cut off, unless its start is there already.
async fn parts_of(http: axum::extract::Request) -> Outcome<Multipart> {
    let (head, body) = http.into_parts();
    let (mut start, mut rest) = (Vec::new(), body.into_data_stream().fuse());
    while start.len() < START
        && let Some(chunk) = rest.next().await
    {
        start.extend(chunk.map_err(Problem::invalid)?);
    }
    let body = Body::from_stream(tokio_stream::once(Ok(start.into())).chain(rest));
    Multipart::from_request(axum::extract::Request::from_parts(head, body), &())
        .await
        .map_err(|_| Problem::invalid("send a form with files, as `curl -F log=@FILE` does"))
}

/// Writes each part named `log` to a file.
pub async fn receive(request: &mut Request, http: axum::extract::Request) -> Outcome {
    let broken = |error: axum::extract::multipart::MultipartError| {
        Problem::new(error.status(), error.body_text())
    };
    let mut parts = parts_of(http).await?;
    while let Some(mut part) = parts.next_field().await.map_err(broken)? {
        if request.uploads.len() + request.fields.0.len() > MAX_PARTS {
            return Err(Problem::invalid(format!("a run has at most {MAX_PARTS} logs")));
        } else if part.name() != Some("log") {
            let (name, mut value) = (part.name().unwrap_or("").to_owned(), Vec::new());
            while let Some(chunk) = part.chunk().await.map_err(broken)? {
                value.extend(chunk);
                if value.len() > MAX_FIELD {
                    return Err(Problem::invalid(format!(
                        "{name:?} is too long; a log is named `log`"
                    )));
                }
            }
            request.fields.0.push((name, String::from_utf8_lossy(&value).into_owned()));
            continue;
        }
        let name = part.file_name().unwrap_or("the log").to_owned();
        let (file, path) = request.studio.store.temporary()?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        while let Some(chunk) = part.chunk().await.map_err(broken)? {
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        request.uploads.push(Upload { name, file: path });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::pin::Pin;
    use std::task::{Context, Poll};

    use super::*;

    /// Gives its items from the last to the first.
    struct Arriving(Vec<Poll<&'static str>>);

    impl tokio_stream::Stream for Arriving {
        type Item = std::io::Result<&'static str>;

        fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
            context.waker().wake_by_ref();
            self.0.pop().map_or(Poll::Ready(None), |next| next.map(|text| Some(Ok(text))))
        }
    }

    #[tokio::test]
    async fn a_body_that_arrives_between_two_polls_is_whole() {
        let form =
            "--cut\r\nContent-Disposition: form-data; name=\"log\"\r\n\r\nall\r\n--cut--\r\n";
        let body = Body::from_stream(Arriving(vec![Poll::Ready(form), Poll::Pending]));
        let http = axum::http::Request::builder()
            .header("content-type", "multipart/form-data; boundary=cut");
        let mut parts = parts_of(http.body(body).unwrap()).await.unwrap();
        assert_eq!(parts.next_field().await.unwrap().unwrap().text().await.unwrap(), "all");
    }
}
